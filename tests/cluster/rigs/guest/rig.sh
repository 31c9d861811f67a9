# The current schedulers in an emulated machine, with cgroups v2, CPU binding, and NFS that each host caches by itself.
# The cgroups and the NFS server are the guest's own. Python is slow there, so tests come over SSH.
# shellcheck shell=bash disable=SC1091,SC2034,SC2154
. "$here/rigs/current/rig.sh"
packages+=,linux-image-cloud-amd64,tiny-initramfs,nfs-kernel-server,kmod,iproute2,qemu-system-x86,sshfs,quota
boot_seconds=400
ssh_options=('KexAlgorithms curve25519-sha256') # the others take seconds

install_jobtui() { :; }

# Runs a program of the root folder, so that this machine needs no emulator of its own.
from_root() {
  local lib=$root/usr/lib/x86_64-linux-gnu
  QEMU_MODULE_DIR=$lib/qemu setsid "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$root$1" "${@:2}" </dev/null
}

start() {
  install -D -m 600 "$dir/id_ed25519.pub" "$root/root/.ssh/authorized_keys"
  echo "$dir/shared" >"$root/etc/shared-folder"
  rm -f "$dir"/{disk,pid} && mke2fs -q -t ext4 -O ^has_journal -d "$root" "$dir/disk" 6G
  from_root /usr/bin/qemu-system-x86_64 -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" \
    -accel tcg,tb-size=1024 -smp 2 -m 4G \
    -nodefaults -display none -no-reboot -serial "file:$dir/boot.log" -pidfile "$dir/pid" -kernel "$root"/boot/vmlinuz-* \
    -append 'root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 init=/usr/local/sbin/guest-init' \
    -drive "file=$dir/disk,format=raw,if=none,id=d,cache=unsafe" -device nvme,drive=d,serial=d \
    -netdev user,id=n,restrict=on,hostfwd=tcp:127.0.0.1:2222-:2222 -device virtio-net-pci,netdev=n,romfile= \
    >"$dir/qemu.log" 2>&1 &
  until [[ -s $dir/pid ]]; do kill -0 $! && sleep 0.1; done
}

# Tests see the NFS server's own disk, without a cache. The mount ends with the guest.
share_folder() {
  mountpoint -q "$dir/shared" || from_root /usr/bin/sshfs -F "$dir/ssh_config" root@testcluster:/export/shared "$dir/shared" \
    -o dir_cache=no,attr_timeout=0,entry_timeout=0 >>"$dir/qemu.log" 2>&1
}

init_pid() { pgrep -F "$dir/pid" -f qemu-system 2>/dev/null; }

enter() {
  nsenter -t "$(init_pid)" --net ssh -F "$dir/ssh_config" -l root -o ControlMaster=auto -o ControlPersist=60 -o "ControlPath=$dir/root.sock" \
    testcluster "${*@Q}"
}
