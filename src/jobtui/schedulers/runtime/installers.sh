# shellcheck shell=bash disable=SC2154
# Installing software with its ecosystem's own tool, for building.sh. fetch_NAME runs where there is internet, and
# install_NAME in a job that may have none. All that the second needs of the first is in $content:
#   source/      a copy of the code, which is deleted at the end     downloads/   likewise
#   env          the environment                                     activate     sh text that enters it
#   generated/   what installing the user's own packages added to the code, such as compiled modules

# find_tool NAME...: the first that is on PATH, or where its own installer puts it.
find_tool() {
  local name
  for name; do
    PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin:$HOME/.pixi/bin:$HOME/bin:${MAMBA_EXE:+${MAMBA_EXE%/*}:}${CONDA_EXE:+${CONDA_EXE%/*}} \
      type -P "$name" && return
  done
}

lacks() { refuse "$about needs $1, and $site has none on its PATH. Load its module in \`setup\`, or $2"; }

# A folder that is used in place may be large, so only what a package's build reads is taken of it.
copy_source() {
  mkdir -p "$source" "$content/downloads" && cd "$(code_folder)" || return
  if [ -n "$top" ] && [ "${#projects[@]}" != 0 ]; then
    jobtui_copy_to "$source" . && chmod -R u+w "$source" || return
  else
    {
      printf './%s\0' "${inputs[@]}"
      [ "${#projects[@]}" = 0 ] || find "${projects[@]/#/./}" \( -name '.?*' -o -name site-packages \) -prune -o -type f \
        \( -name '*.py' -o -name '*.md' -o -name '*.rst' -o -iname 'readme*' -o -iname 'licen[sc]e*' -o -name VERSION \) -print0
    } | tar -chf - --null -T - | tar -xf - -C "$source" || return
  fi
  # The item is named after the files as they were at the submit.
  [ "$(cd "$source" && sums_of_inputs)" = "$(cat "$run/prepared/$link.sums")" ] ||
    refuse "$about, or a file that it names, has changed since the run was submitted; submit it again"
  cd "$source" && give_a_version && find . ! -type d | LC_ALL=C sort >"$content/downloads/given"
}

# An upload has no history, from which some projects take their version.
give_a_version() {
  local project
  for project in "${projects[@]}"; do
    grep -qsE 'setuptools.scm|hatch-vcs|dynamic-versioning|"scm"' "$project/pyproject.toml" "$project/setup.py" || continue
    git -C "$project" init -q && git -C "$project" add -A &&
      git -C "$project" -c user.name=jobtui -c user.email=jobtui@localhost -c commit.gpgsign=false commit -qm upload
  done
  return 0
}

enter_source() { cd "$source/$(dirname "$file")" || exit; }

pip() {
  PYTHONPATH='' nice "$env/bin/python" -m pip --disable-pip-version-check --no-input --cache-dir "$work/cache/pip" "$@"
}

# The user's own packages are installed as links to the code, which finish_software turns to each task's copy.
editable_projects() {
  local project
  for project in "${projects[@]}"; do printf -- '-e "%s"\n' "$source/$project"; done
}

make_venv() {
  local python uv
  python=$(type -P python3) && "$python" -m venv "$env" && return
  uv=$(find_tool uv) || lacks "Python 3 with its venv module" "install uv in your home"
  rm -rf "$env" && UV_PYTHON_INSTALL_DIR=$content/python "$uv" venv --no-project --seed "$env"
}

# A package that comes as source is compiled in the job, so its build tools are downloaded too. pip has just installed
# those to read the package's metadata, and --no-clean keeps them to be seen.
fetch_pip() {
  local downloads=$content/downloads list=$source/$file tool own
  make_venv && mkdir -p "$source/$workdir" && cd "$source/$workdir" || return
  case $list in *.toml | *.lock) list=$downloads/list.txt projects=("$(dirname "$file")") && editable_projects >"$list" ;; esac
  editable_projects >"$downloads/projects.txt"
  (cd "$source" && grep -ahE '^ *(-i|-f|--(extra-)?index-url|--find-links|--no-index|--trusted-host)\b' -- "${inputs[@]}") \
    >"$downloads/options.txt"
  # Many clusters come with a pip that cannot install a pyproject.toml as editable.
  [ ! -s "$downloads/projects.txt" ] || pip install --quiet --retries 1 -r "$downloads/options.txt" 'pip>=22.2'
  pip download --progress-bar off --no-clean --dest "$downloads/packages" -r "$list" || return
  [ ! -s "$downloads/projects.txt" ] ||
    pip download --quiet --no-clean --no-deps --dest "$work/tmp/own" -r "$downloads/options.txt" -r "$downloads/projects.txt" || return
  # Only an install asks what an editable build needs.
  [ ! -s "$downloads/projects.txt" ] ||
    pip install --quiet --no-clean --no-deps --dry-run -r "$downloads/options.txt" -r "$downloads/projects.txt" 2>/dev/null
  for own in "$work"/tmp/own/*.zip; do rm -f "$downloads/packages/${own##*/}"; done # pip has packed the code
  [ "${#outside_copies[@]}" = 0 ] || pip wheel --no-deps -w "$downloads/packages" -r "$downloads/options.txt" "${outside_copies[@]}" || return
  for tool in $(find "$work"/tmp/pip-build-env-* -maxdepth 5 -name '*.dist-info' 2>/dev/null | sed -E 's|.*/([^-]*)-(.*)\.dist-info|\1==\2|' | sort -u); do
    pip download --quiet --no-deps --dest "$downloads/tools" -r "$downloads/options.txt" "$tool" || return
  done
  rm -rf "$work/tmp" "$work/cache"
}

require_python() {
  "$env/bin/python" -c '' || refuse "the Python of the login node does not run on $(uname -n); load a module with one in \`setup\`"
}

install_pip() {
  local downloads=$content/downloads
  require_python
  mkdir -p "$downloads/tools" && set -- install --no-index --find-links "$downloads/tools" --no-deps --no-warn-script-location
  ! compgen -G "$downloads/packages/*" >/dev/null || pip "$@" "$downloads"/packages/* || return
  [ ! -s "$downloads/projects.txt" ] || pip "$@" -r "$downloads/projects.txt" || return
  venv_activation
}

# uv has no way only to download, so the job is left with compiling the modules.
fetch_uv() {
  local uv
  if ! uv=$(find_tool uv); then
    if [ "${file##*/}" = pyproject.toml ] && ! grep -Eq '^\[+tool\.uv\.|^\[dependency-groups' "$source/$file"; then
      fetch_pip
      return
    fi
    uv=$work/uv/bin/uv
    (env=$work/uv && python3 -m venv "$env" && pip install --quiet --retries 1 uv) >"$work/uv.log" 2>&1 ||
      lacks uv "put its one file in ~/.local/bin. pip could not get it: $(tail -n 1 "$work/uv.log")"
  fi
  enter_source
  [ "${file##*/}" = uv.lock ] && set -- --locked || { rm -f uv.lock && set --; }
  UV_PROJECT_ENVIRONMENT=$env UV_PYTHON_INSTALL_DIR=$content/python UV_CACHE_DIR=$work/cache/uv UV_LINK_MODE=hardlink \
    UV_CONCURRENT_BUILDS=1 nice "$uv" sync --no-progress "$@"
}

install_uv() {
  [ ! -e "$content/downloads/list.txt" ] || { install_pip; return; }
  require_python
  "$env/bin/python" -m compileall -qq "$env/lib" >/dev/null 2>&1
  venv_activation
}

# These two keep `uv run` from making an environment of its own.
venv_activation() {
  printf 'export VIRTUAL_ENV=%s UV_PROJECT_ENVIRONMENT=%s UV_NO_SYNC=1\n' "$(quoted "$env")" "$(quoted "$env")" >"$content/activate"
}

quoted() { printf "'%s'" "${1//\'/\'\\\'\'}"; }

conda_create() {
  local tool=$1
  shift
  CONDA_PKGS_DIRS=$content/downloads/conda MAMBA_ROOT_PREFIX=$work/mamba CONDA_REGISTER_ENVS=false \
    nice "$tool" create --yes --prefix "$env" "$@" "${packages[@]}"
}

# Only micromamba can be taken along to a node, and pip's packages need the environment's own Python to be chosen.
fetch_conda() {
  local tool
  tool=$(find_tool micromamba mamba conda) || lacks "micromamba, mamba or conda" "install micromamba in ~/.local/bin"
  enter_source
  if [ -z "$for_pip" ] && [ "${tool##*/}" = micromamba ]; then
    conda_create "$tool" --download-only && rm -rf "$env" && cp -L "$tool" "$content/downloads/micromamba" &&
      "$tool" config list >"$content/downloads/.mambarc"
    return
  fi
  conda_create "$tool" || return
  [ -n "$for_pip" ] || return 0
  printf %s "$for_pip" >.jobtui-pip.txt && editable_projects >"$content/downloads/projects.txt"
  PATH=$env/bin:$PATH PYTHONNOUSERSITE=1
  export PYTHONNOUSERSITE
  pip install --progress-bar off -r .jobtui-pip.txt || return
  grep -E '^(-i|-f|--(extra-)?index-url|--find-links|--no-index|--trusted-host)\b' <<<"$for_pip" >.jobtui-pip.txt
  [ "${#projects[@]}" = 0 ] || pip install --no-deps -r .jobtui-pip.txt -r "$content/downloads/projects.txt" || return
  rm .jobtui-pip.txt
}

install_conda() {
  enter_source
  [ ! -e "$content/downloads/micromamba" ] || # it writes to its home, which a node may lack
    HOME=$content/downloads conda_create "$content/downloads/micromamba" --offline || return
  # shellcheck disable=SC2016
  printf 'export CONDA_PREFIX=%s PYTHONNOUSERSITE=1\n%s\n%s' "$(quoted "$env")" \
    'for jobtui_file in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -r "$jobtui_file" ] || . "$jobtui_file"; done' \
    "$variables" >"$content/activate"
}

# pixi keeps its environment in the project, and has no way only to download.
fetch_pixi() {
  local pixi
  pixi=$(find_tool pixi) || lacks pixi "install it in ~/.pixi/bin"
  enter_source
  [ "${file##*/}" = pixi.lock ] && set -- --locked || set --
  export PIXI_CACHE_DIR=$work/cache/pixi PIXI_NO_PROGRESS=true PIXI_HOME=$work/pixi
  nice "$pixi" install "$@" && "$pixi" shell-hook --frozen --shell bash --change-ps1 false >"$content/downloads/hook" || return
  ln -s "source/$(dirname "$file")/.pixi/envs/default" "$env"
}

# What its activation says of the project is true of each task's copy.
install_pixi() {
  grep -E '^(export|\.) ' "$content/downloads/hook" | grep -Ev '^export (PATH|PIXI_(EXE|PROMPT|IN_SHELL))=|/bash-completion/' |
    source=$source awk '{
      at = index($0, ENVIRON["source"])
      if (at && $0 !~ /\/\.pixi\//) $0 = substr($0, 1, at - 1) "$JOBTUI_CODE" substr($0, at + length(ENVIRON["source"]))
      print
    }' >"$content/activate" && echo 'export PYTHONNOUSERSITE=1' >>"$content/activate"
}

# The code is deleted, so that no run can import another's.
finish_software() {
  cd "$source" && point_to_tasks_code && mkdir -p "$content/generated" || return
  find . \( -name '.?*' -o -name build -o -name target -o -name '*.egg-info' -o -name __pycache__ \) -prune -o -type f -print |
    LC_ALL=C sort | LC_ALL=C comm -23 - "$content/downloads/given" | grep -Ev '/(uv|pixi)\.lock$' |
    tar -cf - -T - | tar -xf - -C "$content/generated" || return
  find . -name .pixi -prune -o ! -type d -exec rm -f {} + && rm -rf "$content/downloads"
  find . -name .pixi -prune -o -type d -print0 | sort -rz | xargs -0 rmdir 2>/dev/null
  return 0
}

# An editable package is a path in a .pth file or in a module beside it. Each now starts from $JOBTUI_CODE.
point_to_tasks_code() {
  local hook real
  real=$(pwd -P)
  for hook in "$env"/lib/python*/site-packages/*.{pth,py}; do
    [ -f "$hook" ] && grep -qF -e "$source" -e "$real" "$hook" || continue
    # shellcheck disable=SC2016
    env "source=$source" "real=$real" "hook=$hook" awk '
      function turn(path,   at, done) {
        if (ENVIRON["hook"] ~ /pth$/ && index($0, path) == 1 && $0 !~ /\/\.pixi\//)
          $0 = "import os, sys; sys.path.append(" code " + r\"" substr($0, length(path) + 1) "\")"
        while ((at = index($0, path)) > 1 && substr($0, at - 1, 1) ~ /["\047]/ && $0 !~ /\/\.pixi\//)
          $0 = substr($0, 1, at - 2) code " + " substr($0, at - 1, 1) substr($0, at + length(path))
      }
      BEGIN { code = "__import__(\"os\").environ.get(\"JOBTUI_CODE\", \"/nowhere\")" }
      { turn(ENVIRON["source"]); turn(ENVIRON["real"]); print }' "$hook" >"$hook.new" && mv "$hook.new" "$hook" || return
  done
}
