from jobtui.services.status.tracking import open_runs, read_journals


def from_its_files(cluster, id):
    runs, _ = open_runs(cluster, [id])
    read_journals(cluster, runs.values())
    return runs[id].group()
