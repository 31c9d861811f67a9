# HTCondor. No shared file system; +ProjectName is required; GPUs report their real memory, and one is a slice.
# shellcheck shell=bash
cat >/etc/condor/fake-gpus.ad <<'END'
DetectedGPUs = "GPU-a1000001, GPU-a1000002"
GPU_a1000001 = [ id="GPU-a1000001"; DeviceName="NVIDIA A100-SXM4-40GB MIG 1g.5gb"; Capability=8.0; GlobalMemoryMb=4864; DriverVersion=12.4; MaxSupportedVersion=12040; ]
GPU_a1000002 = [ id="GPU-a1000002"; DeviceName="NVIDIA A100-SXM4-40GB"; Capability=8.0; GlobalMemoryMb=40536; DriverVersion=12.4; MaxSupportedVersion=12040; ]
END
printf '#!/bin/sh\nexec unshare --mount sh -c '\''mount -t tmpfs -o ro none /home && exec /usr/sbin/condor_starter "$@"'\'' sh "$@"\n' |
  install -m 755 /dev/stdin /site/starter
restart_condor <<'END'
STARTER = /site/starter
STARTD.FILESYSTEM_DOMAIN = elsewhere
STARTER.FILESYSTEM_DOMAIN = elsewhere
SUBMIT_REQUIREMENT_NAMES = Project
SUBMIT_REQUIREMENT_Project = isString(ProjectName)
SUBMIT_REQUIREMENT_Project_REASON = "Name your project in the submit file: +ProjectName = \"name\"."
END
