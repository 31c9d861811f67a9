# shellcheck shell=sh
# The trial job. It is given `places`: folders that the login node has made, one a line, each with a file `ready`.
# Its report goes to stdout and into each of them that it can write, since any may be missing here.

answer() {
  question=$1
  shift
  if ("$@") >/dev/null 2>&1; then echo "$question yes"; else echo "$question no"; fi
}

# As a job's script fetches it.
has_module() {
  command -v module && return
  for file in /etc/profile.d/*.sh; do
    # shellcheck disable=SC1090
    [ ! -r "$file" ] || . "$file"
  done
  command -v module
}

container_program() {
  for program in apptainer singularity shifter; do
    command -v "$program" >/dev/null && echo "$program" && return
  done
  return 1
}

report_container() (
  program=$(container_program) && echo "container $program" && exit
  has_module >/dev/null 2>&1 && for name in $(module -t avail 2>&1 | grep -iE '^[^ :]*(apptainer|singularity)[^ :]*$'); do
    module load "${name%%/*}" >/dev/null 2>&1
    program=$(container_program) && printf 'container %s\ncontainer_module %s\n' "$program" "${name%%/*}" && exit
  done
  echo "container none"
)

# It calls nobody but the host of the profile's own notify.url. A route may still end at a firewall.
report_internet() {
  if [ -n "${notice_origin:-}" ] && command -v curl >/dev/null; then
    answer internet curl --silent --head --max-time 10 "$notice_origin"
  elif [ -z "${https_proxy:-}${HTTPS_PROXY:-}" ] && [ -r /proc/net/route ]; then
    awk '$2 == "00000000" { found = 1 } END { exit found }' /proc/net/route &&
      ! grep -s '^0\{32\} 00 ' /proc/net/ipv6_route | grep -qv ' lo$' && echo "internet no"
  fi
}

report=$(
  echo "${places:?}" | while IFS= read -r place; do
    if [ ! -e "$place/ready" ]; then
      echo "absent $place"
    elif (: >"$place/written") 2>/dev/null; then
      echo "writable $place"
    else
      echo "read-only $place"
    fi
  done
  answer modules has_module
  answer login_modules bash -lc 'command -v module'
  report_container
  report_internet
  if command -v may_submit >/dev/null; then
    answer submit may_submit
    answer control may_control
  fi
  echo end
)
echo "$report"
echo "$places" | while IFS= read -r place; do
  [ ! -e "$place/written" ] || echo "$report" >"$place/report"
done
