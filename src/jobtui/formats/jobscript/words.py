"""The reverse of how jobtui quotes text in a job script."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.builder import SpecBuilder

WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
_PARAMETER = r"\$\{(?:PARAM_(\w+)|JOBTUI_INDEX)\}"


class Script(NamedTuple):
    text: str
    path: Path


def _placeholder(match: re.Match[str]) -> str:
    return f"{{{match[1] or 'index'}}}"


def with_placeholders(text: str) -> str:
    if "<<" not in text and "$'" not in text:  # then the quotes right around one are the shell's, and add nothing
        text = re.sub(rf"""(?<![\\$])'"{_PARAMETER}"'""", _placeholder, text)
        text = re.sub(rf'(?<![\\$])"{_PARAMETER}"', _placeholder, text)
    return re.sub(_PARAMETER, _placeholder, text)


def literals(words: str) -> list[str]:
    """The reverse of the renderer's quoting: single quotes hold text, and double quotes a ' or a parameter."""

    def unquote(piece: re.Match[str]) -> str:
        return piece[1] if piece[2] is None else re.sub(_PARAMETER, _placeholder, piece[2])

    return [re.sub(r"""'([^']*)'|"([^"]*)\"""", unquote, word) for word in re.findall(WORD, words)]


def recover_launch(line: str, builder: SpecBuilder) -> None:
    """A launcher, a container's command line, or both."""
    if shifter := re.fullmatch(rf"shifter --image=({WORD})((?: --volume={WORD})*) ?(.*)", line):
        builder.put("container.image", "".join(literals(shifter[1])).replace("docker:", "docker://", 1))
        builder.put("container.mounts", literals(shifter[2].replace(" --volume=", " ")))
        builder.put("container.options", shifter[3])
        return
    launcher, has_image, container = line.replace("singularity exec", "apptainer exec").partition("apptainer exec")
    if has_image and (words := re.findall(WORD, container)):
        builder.put("container.image", "".join(literals(words.pop())))
        mounts = re.compile(rf" ?--bind ({WORD})")
        options = " ".join(word for word in words if word not in ("--nv", "--rocm"))
        builder.put("container.mounts", literals(" ".join(mounts.findall(options))))
        builder.put("container.options", mounts.sub("", options))
    layouts = (
        r"srun --export=ALL(?: --cpus-per-task=\d+| \$\{SLURM_CPUS_PER_TASK:\S+)?(?: --whole --cpu-bind=none)?|"
        r"mpirun -np \d+ (?:--map-by \S+(?: --bind-to none)?|-perhost \d+|-ppn \d+(?: -genv MV._ENABLE_AFFINITY 0)*)"
    )
    if layout := re.match(layouts, launcher):
        kinds = {"srun": "srun", "--map-by": "openmpi", "-perhost": "intelmpi", "MV2_": "mvapich", "-ppn": "mpich"}
        builder.put("mpi.launcher", next(kind for sign, kind in kinds.items() if sign in layout[0]))
        builder.put("mpi.options", launcher[layout.end() :].strip())
    elif launcher.strip():
        builder.notes.add(builder.where, "mpi", f"left out: {launcher.strip()[:60]}; set mpi.launcher")
