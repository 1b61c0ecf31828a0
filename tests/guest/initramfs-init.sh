#!/bin/busybox sh
# shellcheck shell=dash
# PID 1 of the guest's initramfs: lays a writable layer over the host's root, strips the host's
# own services and accounts from it, adds the payload, and hands over to the real init.
set -eu
/bin/busybox --install -s /bin
export PATH=/bin

for module in /modules/*.ko; do
    insmod "$module"
done

mkdir /host /scratch /new
if [ -d /libraries ]; then # The root is a disk with another distribution.
    mkdir -p /dev
    mount -t devtmpfs dev /dev
    mount -t squashfs -o ro /dev/vda /host
else
    mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=262144 host /host
fi
mount -t tmpfs -o mode=755 scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work root /new

cd /new
rm -rf .dockerenv etc/fstab etc/systemd/system \
    usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators \
    etc/passwd etc/group etc/shadow etc/gshadow etc/nsswitch.conf etc/machine-id
# These are covered instead, since a QEMU that is not root's may not look into them.
mkdir -p etc/polkit-1/rules.d
mount -t tmpfs -o mode=755 rules etc/polkit-1/rules.d
mount -t tmpfs -o mode=755 rules usr/share/polkit-1/rules.d
cp -R /payload/* .
if [ "$(uname -m)" = aarch64 ]; then # That root was only unpacked, and perhaps not by root.
    chown 0:0 usr/lib/polkit-1/polkit-agent-helper-1
    chmod u+s usr/lib/polkit-1/polkit-agent-helper-1
fi
if [ -d /libraries ]; then
    cp -Rn /libraries/* usr/lib/x86_64-linux-gnu/
    ln -s /usr/lib/systemd/system/dbus-broker.service etc/systemd/system/dbus.service
fi

# System accounts keep the host's numbers, because they own the host's files.
awk -F: '$3 < 1000 || $3 > 60000' /host/etc/passwd >etc/passwd
awk -F: '$3 < 1000 || $3 > 60000 { print $1 ":x:" $3 ":" }' /host/etc/group >etc/group
sed -i 's/^sudo:.*/&alice/' etc/group
awk -F: '{ print $1 ":*:20000::::::" }' etc/passwd >etc/shadow
# alice is an administrator, bob is not, and a polkit rule denies mallory everything.
id=2001
for user in alice bob mallory; do
    echo "$user:x:$id:$id:$user:/tmp:/bin/bash" >>etc/passwd
    echo "$user:x:$id:" >>etc/group
    echo "$user:$(mkpasswd -m md5 "$user"):20000::::::" >>etc/shadow
    id=$((id + 1))
done
echo 0123456789abcdef0123456789abcdef >etc/machine-id

mkdir -p mnt/out mnt/layer
mount -o bind /scratch/upper mnt/layer # It shows a test every file that has changed.
mount -t 9p -o trans=virtio,version=9p2000.L out mnt/out
mount -t tmpfs -o mode=1777 tmp tmp
mount -t tmpfs -o mode=755 run run
mount -t devtmpfs dev dev

exec switch_root /new "${guest_init:-/usr/lib/systemd/systemd}"
