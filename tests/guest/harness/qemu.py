"""The machines that the tests boot, and the QEMU command for each."""

from dataclasses import dataclass, replace
from pathlib import Path

from . import arm64_root, testing_root


@dataclass(frozen=True)
class Profile:
    summary: str
    cpus: int = 4
    parameters: str = ""
    threads: int = 1  # Per core.
    sockets: int = 1
    devices: tuple[str, ...] = ()
    model: str = "qemu64,+rdtscp"
    memory_mib: int = 2048
    nested: bool = False  # It runs under the KVM of another guest, HOST.
    on_disk: bool = False  # Its root is Debian testing, and not the host's.
    arm64: bool = False  # It needs an arm64 kernel and an arm64 build, and has a root of its own.


BARE = "guest_init=/opt/guest/bare-init"
# With more CPUs than one, the nested guest hangs as it boots.
HOST = Profile("the host of a nested guest", cpus=1, parameters=f"{BARE} mitigations=off", model="max")
HYPER_V = "hv-time,hv-vpindex,hv-synic,hv-stimer,hv-stimer-direct,hv-ipi,hv-tlbflush,hv-frequencies"
TUNED = ("skew_tick=1 rcupdate.rcu_normal_after_boot=1 rcutree.nohz_full_patience_delay=1000 nohz=on "
         "nohz_full=3 rcu_nocbs=3 tuned.non_isolcpus=00000007 systemd.cpu_affinity=0-2 "
         "intel_pstate=disable nosoftlockup")
DISK = ("-blockdev", "null-co,node-name=disk,read-zeroes=on",
        "-device", "virtio-blk-pci,drive=disk,num-queues=4")
ISOLCPUS = "isolcpus=3 nohz_full=3 rcu_nocbs=3"
TESTING = Profile(
    "as kvm, in a Debian testing root with containers, libvirt and tuned", model="max,la57=off",
    parameters="hpet=disable",  # With an HPET, the alarm that ends a suspend rings at once.
    memory_mib=4096, on_disk=True,
)
BUSY = replace(
    TESTING, summary="as testing, with a second disk, and two network cards that are wired to each other",
    devices=(*DISK, *(word for card in "ab" for word in (
        "-netdev", f"hubport,id={card},hubid=0", "-device", f"virtio-net-pci,netdev={card},romfile="))),
)

PROFILES = {
    "plain": Profile("4 CPUs, systemd, no boot parameters"),
    "isolcpus": Profile("4 CPUs, systemd, CPU 3 isolated at boot", parameters=ISOLCPUS),
    "lockdown": Profile("as plain, but as if under Secure Boot", parameters="lockdown=integrity"),
    "nobpflsm": Profile("as plain, without the BPF LSM", parameters="lsm=lockdown,capability,yama"),
    "cgroupv1": Profile("as plain, on cgroup v1", parameters="systemd.unified_cgroup_hierarchy=0"),
    "hardware": Profile("2 cores of 2 threads, and a disk with a queue per CPU", threads=2, devices=DISK),
    "workstation": Profile(
        "2 sockets of 2 cores of 2 threads, the last core tickless", cpus=8, threads=2, sockets=2,
        parameters="nohz_full=6-7",
    ),
    "kvm": Profile("as plain, on a CPU that can host VMs", model="max"),
    "testing": TESTING,
    "testing-isolcpus": replace(TESTING, summary="as testing, with CPU 3 isolated at boot",
                                parameters=f"{TESTING.parameters} {ISOLCPUS}"),
    "busy": BUSY,
    "busy-isolcpus": replace(BUSY, summary="as busy, with isolcpus=3 and nothing else",
                             parameters=f"{BUSY.parameters} isolcpus=3"),
    "busy-tuned": replace(BUSY, summary="as busy, booted as tuned's cpu-partitioning asks for CPU 3",
                          parameters=f"{BUSY.parameters} {TUNED}"),
    "arm64": Profile("as plain, on 4 Cortex-A72", model="cortex-a72", arm64=True),
    "nosystemd": Profile("2 CPUs, no systemd and no system bus", cpus=2, parameters=BARE),
    "hyperv": Profile(
        "as nosystemd, on KVM's imitation of Hyper-V, inside another guest", cpus=2, memory_mib=1024,
        parameters=f"{BARE} mitigations=off", model=f"qemu64,kvm=off,{HYPER_V}", nested=True,
    ),
}


def root_disk(image: Path) -> list[str]:
    return ["-drive", f"file={image},format=raw,if=none,id=root,readonly=on",
            "-device", "virtio-blk-pci,drive=root,num-queues=1"]


def board(profile: Profile) -> list[str]:
    """The emulator, with the two serial ports."""
    if profile.arm64:
        return ["qemu-system-aarch64", "-machine", "virt,gic-version=3",
                "-device", "pci-serial,chardev=log", "-device", "pci-serial,chardev=job"]
    return ["qemu-system-x86_64", "-serial", "chardev:log", "-serial", "chardev:job"]


def command(kernel: Path, profile: Profile, initramfs: Path, out: Path, log: str = "kernel.log") -> list[str]:
    """The kernel logs to `log` in `out`; the job has the second serial port, on stdio."""
    share = "local,security_model=none,multidevs=remap"
    parameters = "console=ttyS0 loglevel=5 panic=-1 oops=panic tsc=reliable noautogroup ia32_emulation=1"
    vendor = ",vendor=GenuineIntel" if profile.threads > 1 else ""  # QEMU has no SMT for its default.
    root = arm64_root.fetch() if profile.arm64 else "/"
    return [
        *board(profile),
        # With a thread per CPU, QEMU 7.2 can crash a guest whose kernel patches its own code,
        # which attaching eBPF does. This machine's KVM is not used: it can exist and still not boot.
        "-accel", "kvm" if profile.nested else "tcg,thread=single",
        "-cpu", profile.model + vendor,
        "-smp", f"{profile.cpus},sockets={profile.sockets},threads={profile.threads}",
        "-m", str(profile.memory_mib),
        "-nodefaults", "-no-reboot", "-nic", "none", "-display", "none",
        "-chardev", f"file,id=log,path={out / log}", "-chardev", "stdio,id=job,signal=off",
        *(root_disk(testing_root.fetch()) if profile.on_disk
          else ["-virtfs", f"{share},mount_tag=host,path={root},readonly=on"]),
        "-virtfs", f"{share},mount_tag=out,path={out}",
        *profile.devices,
        "-kernel", str(kernel),
        "-initrd", str(initramfs),
        "-append", f"{parameters} {profile.parameters}",
    ]
