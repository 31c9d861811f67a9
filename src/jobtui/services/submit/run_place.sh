# shellcheck shell=sh
# free_files FOLDER: prints how many more files this user may make there, or an empty line if nothing tells.

# df knows the disk and a quota on the folder. The other two know a quota on the user, and end in FILES SOFT HARD GRACE.
free_files() (
  folder=$1
  until [ -d "$folder" ]; do folder=$(dirname "$folder"); done
  export LC_ALL=C
  {
    df -Pi "$folder" | awk 'NR == 1 { has_files = $2 == "Inodes" } NR == 2 && has_files && $2 > 0 { print "free", $4 }'
    quota -wpf "$(df -P "$folder" | awk 'NR == 2 { print $NF }')" | tail -n 1
    lfs quota -q -u "$(id -un)" "$folder" | tr '\n' ' '
  } 2>/dev/null | awk '
    function note(free) { if (least == "" || free < least) least = free }
    $1 == "free" { note($2 + 0) }
    NF == 9 && (limit = $7 + 0 ? $7 + 0 : $8 + 0) { note(limit > $6 + 0 ? limit - $6 : 0) }
    END { print least == "" ? "" : sprintf("%.0f", least) }'
)
