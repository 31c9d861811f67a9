# shellcheck shell=sh
# What git knows of the current folder. Nothing here writes to the repository.

export GIT_OPTIONAL_LOCKS=0

# describe PATHSPEC: prints, each ended by NUL: the folder's path in its repository, the remote, and the status.
describe() {
  prefix=$(git rev-parse --show-prefix) || return
  [ -z "$prefix" ] || ! git check-ignore -q . || return
  printf '%s\0%s\0' "$prefix" "$(git ls-remote --get-url 2>/dev/null)"
  # Among a million results on a slow file system, git could take longer than a submit should.
  limit=$(command -v timeout)
  ${limit:+"$limit" 10} git status --porcelain=v2 --branch -z --no-renames --no-ahead-behind -uall -- "$1" |
    head -c 4000000
}

# From here on, git keeps its index and new objects in a folder that is thrown away.
work_aside() {
  top=$(git rev-parse --show-toplevel) && cd "$top" && objects=$(cd "$(git rev-parse --git-path objects)" && pwd) &&
    aside=$(mktemp -d) || exit
  trap 'rm -rf "$aside"' EXIT
  export GIT_INDEX_FILE="$aside/index" GIT_OBJECT_DIRECTORY="$aside" GIT_ALTERNATE_OBJECT_DIRECTORIES="$objects"
}

# start_from [COMMIT]
start_from() { git -c core.splitIndex=false read-tree "${1:---empty}"; }

# patch_of COMMIT PATH...: how these files differ from the commit. Large ones are not even read.
patch_of() {
  start_from "$1" && base=$(git write-tree) || return
  shift
  for path; do
    if [ -e "$path" ] || [ -L "$path" ]; then
      find "./$path" -prune ! -type d -size -513 -print0
    else
      printf '%s\0' "$path"
    fi
  done | git update-index --add --remove --replace -z --stdin
  git diff-index --cached -p "$base"
}

# tree_of COMMIT PATCH: prints the id of the tree that they make.
tree_of() {
  start_from "$1" && { [ ! -s "$2" ] || git apply --cached --whitespace=nowarn "$2"; } && git write-tree
}
