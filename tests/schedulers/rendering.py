"""The submit file that a spec gets at a site, without a cluster."""

from jobtui.formats import yamlfile
from jobtui.model.fields import merged
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose, convert


def rendered(profile, fields):
    spec = merged(profile.defaults, yamlfile.parse(f"command: 'true'\n{fields}").read(Spec))
    files = convert.export(compose.Source(spec), profile.scheduler, Cluster(profile)).files
    return next(iter(files.values()))
