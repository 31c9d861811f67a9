# shellcheck shell=sh
# Makes a run's code from what was sent and what earlier runs hold. It works in the run's new folder, and uses the
# functions of the runtime's files.sh. A run shares no file of its code with another, so an edit reaches no other run.

not_as_listed=75

# held KEY: the list of this project's last upload, and the large files that only those before it have.
held() {
  cd .uploads 2>/dev/null || return 0
  # shellcheck disable=SC2012
  marks=$(ls -t "$1".* 2>/dev/null || ls -t | head -n 3)
  cd .. && set -- "$2"
  for mark in $marks; do
    [ -d "${mark#*.}/code" ] && [ -f "${mark#*.}/code.stamp" ] && set -- "$@" "${mark#*.}/code.list"
  done
  least=$1 && shift
  awk -v least="$least" '
    FNR == 1 { print "=" FILENAME }
    NR == FNR || ($3 >= least + 0 && !seen[$1]) { print; seen[$1] = 1 }' "$@" /dev/null
}

# It changes with any file's name, size or time.
code_stamp() { jobtui_become_lister code ! -type d | cut -d' ' -f2,4,6- | LC_ALL=C sort | cksum; }

# is_as_sent FOLDER: scratch folders are purged of old files, and a user may edit one.
is_as_sent() { (cd "$1" && [ -d code ] && { [ ! -e code.stamp ] || [ "$(code_stamp)" = "$(cat code.stamp)" ]; }); }

# start_from RUN: its files less those in .stale, and then those that were sent.
start_from() {
  is_as_sent "../$1" && jobtui_copy_to . "../$1/code" || exit $not_as_listed
  (cd code && xargs -0 rm -rf <../.stale) && jobtui_copy_to code .sent/. && rm -rf .sent || exit $not_as_listed
  grep -vxFf .stale.list "../$1/code.list" >>code.list || [ $? = 1 ] || exit $not_as_listed
}

start_afresh() { mv .sent code || exit; }

lender() { is_as_sent "../$1" || exit $not_as_listed; }

# borrow RUN ITS_PATH PATH
borrow() { cp "../$1/code/$2" "code/$3" || exit $not_as_listed; }

# set_time TIME PATH...
set_time() { (time=$1 && shift && cd code && touch -c -d "$time" -- "$@") || exit $not_as_listed; }

# expect COUNT: a run may be cleaned meanwhile.
expect() {
  [ "$(($(find code ! -type d -print0 | tr -cd '\0' | wc -c)))" = "$1" ] || exit $not_as_listed
  code_stamp >code.stamp || exit
}

# same_code FOLDER: that of the run which holds it.
same_code() {
  jobtui_copy_to . "$1/code" "$1/code.list" && code_stamp >code.stamp || exit
  [ ! -e "$1/code.patch" ] || cp "$1/code.patch" . || exit
}

# remember KEY RUN
remember() (
  rm -f .stale .stale.list
  mkdir -p ../.uploads && cd ../.uploads && : >"$1.$2" || exit 0
  # shellcheck disable=SC2012
  ls -t "$1".* | tail -n +11 | xargs rm -f
)
