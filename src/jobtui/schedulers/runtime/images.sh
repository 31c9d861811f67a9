# shellcheck shell=bash disable=SC2154
# Pulling a Docker image to a file, for building.sh. `about` is its address.

manifest_types=application/vnd.oci.image.index.v1+json,application/vnd.docker.distribution.manifest.list.v2+json
manifest_types+=,application/vnd.oci.image.manifest.v1+json,application/vnd.docker.distribution.manifest.v2+json

# A tag may be moved to another image, so the name holds the digest. Where the registry does not tell that, as for a
# private image, nothing shows that an earlier pull is still the same, and the run gets a pull of its own.
name_of_image() {
  local digest
  case $about in *@sha256:*) digest=${about##*@} ;; *) digest=$(digest_in_registry) ;; esac
  [ -z "$digest" ] || echo "$digest" >"$run/prepared/$link.digest"
  echo "image-$(echo "$(uname -m) ${digest:-$about $run_id}" | sha256 | cut -c1-16)"
}

without_tag() { if [[ ${1##*/} == *:* ]]; then echo "${1%:*}"; else echo "$1"; fi; }

digest_in_registry() {
  local named=${about#docker://} name host=docker.io tag=latest scheme=https headers token
  name=$(without_tag "$named")
  [ "$name" = "$named" ] || tag=${named##*:}
  [[ ! $name =~ ^([^/]*[.:][^/]*|localhost)/(.*) ]] || host=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]}
  case $host in
    docker.io) host=registry-1.docker.io && [[ $name == */* ]] || name=library/$name ;;
    localhost | localhost:* | 127.*) scheme=http ;;
  esac
  set -- curl --silent --location --max-time 5 --head --header "Accept: $manifest_types" "$scheme://$host/v2/$name/manifests/$tag"
  headers=$("$@") || return 0
  if [[ $headers =~ realm=\"(https?://[^\"]+)\"(,service=\"([^\"]*)\")? ]]; then
    token=$(curl --silent --max-time 5 --get --data-urlencode "service=${BASH_REMATCH[3]}" \
      --data-urlencode "scope=repository:$name:pull" "${BASH_REMATCH[1]}")
    [[ $token =~ \"(access_)?token\":\ *\"([^\"]+) ]] && headers=$("$@" --header "Authorization: Bearer ${BASH_REMATCH[2]}")
  fi
  tr -d '\r' <<<"$headers" | sed -En 's/^[Dd]ocker-[Cc]ontent-[Dd]igest: *(sha256:[0-9a-f]{64})$/\1/p' | tail -n 1
} 2>/dev/null

image_puller() { command -v apptainer || command -v singularity; }

# A login node without Apptainer leaves the pull to the job.
fetch_image() {
  local digest address=$about
  [[ $about == *@* ]] || ! digest=$(cat "$run/prepared/$link.digest" 2>/dev/null) || address=$(without_tag "$about")@$digest
  echo "$address" >"$content/address"
  ! image_puller >/dev/null || install_image
}

install_image() {
  local puller
  [ ! -e "$content/image.sif" ] || return 0
  puller=$(image_puller) || refuse "$site has no apptainer or singularity to pull $about with; \`setup\` may load its module"
  export APPTAINER_CACHEDIR=$work/cache APPTAINER_TMPDIR=$work/tmp SINGULARITY_CACHEDIR=$work/cache SINGULARITY_TMPDIR=$work/tmp
  nice "$puller" pull "$work/image.sif" "$(cat "$content/address")" && mv "$work/image.sif" "$content/image.sif"
}
