#include "tools/hypercalls/tiny_vm.h"

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"

#include <algorithm>
#include <asm/processor-flags.h>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>

namespace coreshield::hypercalls {
namespace {

// The VM's memory, mapped one to one. What lies below the page tables is free for a call's use.
constexpr std::uint64_t pageBytes = 0x1000;
constexpr std::uint64_t largePageBytes = 0x200000;
constexpr std::uint64_t tablesAt = 0x100000;
constexpr std::uint64_t haltAt = 0x104000;
constexpr std::uint64_t stackTopAt = 0x110000 - 8;
constexpr std::uint64_t codeAt = 0x110000;
constexpr std::uint64_t stepsAt = 0x180000;
constexpr std::uint64_t logAt = largePageBytes;

template <class Argument>
int request(const FileDescriptor& file, unsigned long code, Argument argument, const char* what) {
    const int result = ioctl(file.get(), code, argument);
    if (const int failure = errno; result < 0) {
        throw Error::system(fmt::format("KVM could not {}", what), failure);
    }
    return result;
}

/// Ends KVM_RUN at a time limit, also if the signal comes just before that call.
class Deadline {
public:
    Deadline(kvm_run& shared, std::chrono::nanoseconds limit) {
        target = &shared;
        struct sigaction stop{};
        stop.sa_handler = [](int) { target.load()->immediate_exit = 1; };
        sigaction(SIGALRM, &stop, &before_);
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);
        const auto us = std::chrono::ceil<std::chrono::microseconds>(limit).count() + 1;
        const itimerval once{.it_value = {us / 1'000'000, us % 1'000'000}};
        setitimer(ITIMER_REAL, &once, nullptr);
    }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline() {
        const itimerval never{};
        setitimer(ITIMER_REAL, &never, nullptr);
        sigaction(SIGALRM, &before_, nullptr);
    }

private:
    static inline std::atomic<kvm_run*> target = nullptr;
    struct sigaction before_{};
};

std::shared_ptr<void> map(std::size_t bytes, int flags, int file) {
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
    if (address == MAP_FAILED) {
        throw Error::system("Cannot get memory for the VM");
    }
    return {address, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

} // namespace

template <class T>
T* TinyVm::at(std::uint64_t guestAddress) const {
    return reinterpret_cast<T*>(static_cast<char*>(memory_.get()) + guestAddress);
}

TinyVm::TinyVm(std::span<const Step> steps, std::size_t logWords)
    : kvm_(open("/dev/kvm", O_RDWR | O_CLOEXEC)) {
    if (const int code = errno; !kvm_) {
        throw Error(ErrorKind::Unsupported, Error::system("Cannot open /dev/kvm", code).what())
            .withCode(code);
    }
    const std::size_t bytes =
        logAt + (((logWords * sizeof(std::uint64_t) / largePageBytes) + 1) * largePageBytes);
    memory_ = map(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
    fillMemory(steps, logWords, bytes);
    vm_ = FileDescriptor(request(kvm_, KVM_CREATE_VM, 0UL, "make a VM"));
    const kvm_userspace_memory_region region{
        .memory_size = bytes, .userspace_addr = reinterpret_cast<std::uint64_t>(memory_.get())};
    request(vm_, KVM_SET_USER_MEMORY_REGION, &region, "give the VM memory");
    cpu_ = FileDescriptor(request(vm_, KVM_CREATE_VCPU, 0UL, "make a virtual CPU"));
    shared_ =
        map(static_cast<std::size_t>(request(kvm_, KVM_GET_VCPU_MMAP_SIZE, 0UL, "tell a size")),
            MAP_SHARED, cpu_.get());
    describeCpu();
    enterLongMode();
}

void TinyVm::fillMemory(std::span<const Step> steps, std::size_t logWords, std::size_t bytes) {
    constexpr std::uint64_t writable = 0x3;
    constexpr std::uint64_t large = 0x80;
    constexpr std::uint8_t halt = 0xf4;
    *at<std::uint64_t>(tablesAt) = (tablesAt + pageBytes) | writable;
    *at<std::uint64_t>(tablesAt + pageBytes) = (tablesAt + (2 * pageBytes)) | writable;
    for (std::uint64_t index = 0; index < bytes / largePageBytes; ++index) {
        at<std::uint64_t>(tablesAt + (2 * pageBytes))[index] =
            (index * largePageBytes) | writable | large;
    }
    *at<std::uint8_t>(haltAt) = halt;
    *at<std::uint64_t>(stackTopAt) = haltAt; // The injector returns there.
    std::ranges::copy(injectorCode(), at<char>(codeAt));
    steps_ = {at<Step>(stepsAt), steps.size()};
    std::ranges::copy(steps, steps_.begin());
    logged_ = {at<std::uint64_t>(logAt), logWords};
}

/// KVM allows long mode only on a CPU that is said to have it.
void TinyVm::describeCpu() {
    // In C++, Linux 6.1's kvm_cpuid2 has a wrong size, and with it the numbers of these requests.
    struct Head {
        std::uint32_t count = 256;
        std::uint32_t padding = 0;
    };
    struct {
        Head head;
        std::array<kvm_cpuid_entry2, 256> leaves{};
    } table;
    constexpr std::array<std::uint32_t, 5> needed{0, 1, 0x80000000, 0x80000001, 0x80000008};
    request(kvm_, _IOWR(KVMIO, _IOC_NR(KVM_GET_SUPPORTED_CPUID), Head), &table,
            "tell its features");
    const auto leaves = std::span(table.leaves).first(table.head.count);
    const auto rest = std::ranges::remove_if(
        leaves, [&](const kvm_cpuid_entry2& leaf) { return !contains(needed, leaf.function); });
    table.head.count -= static_cast<std::uint32_t>(rest.size());
    request(cpu_, _IOW(KVMIO, _IOC_NR(KVM_SET_CPUID2), Head), &table, "describe the virtual CPU");
}

void TinyVm::enterLongMode() {
    constexpr std::uint64_t longModeEnabledAndActive = 0x500;
    kvm_sregs special{};
    request(cpu_, KVM_GET_SREGS, &special, "read the virtual CPU");
    special.cs = {
        .limit = UINT32_MAX, .selector = 8, .type = 11, .present = 1, .s = 1, .l = 1, .g = 1};
    special.ds = {
        .limit = UINT32_MAX, .selector = 16, .type = 3, .present = 1, .db = 1, .s = 1, .g = 1};
    special.es = special.fs = special.gs = special.ss = special.ds;
    special.idt.limit = 0; // Any fault ends the VM.
    special.cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
    special.cr3 = tablesAt;
    special.cr4 = X86_CR4_PAE;
    special.efer = longModeEnabledAndActive;
    request(cpu_, KVM_SET_SREGS, &special, "set up the virtual CPU");
}

void TinyVm::run(Log log, std::chrono::nanoseconds limit) {
    const bool isIntel = __builtin_cpu_is("intel") != 0;
    const auto* entry = reinterpret_cast<const char*>(
        injectorFor(isIntel ? Instruction::Vmcall : Instruction::Vmmcall));
    const kvm_regs registers{.rcx = static_cast<std::uint64_t>(log),
                             .rdx = logAt,
                             .rsi = stepsAt + steps_.size_bytes(),
                             .rdi = stepsAt,
                             .rsp = stackTopAt,
                             .rip =
                                 codeAt + static_cast<std::uint64_t>(entry - injectorCode().data()),
                             .rflags = X86_EFLAGS_FIXED};
    request(cpu_, KVM_SET_REGS, &registers, "start the virtual CPU");

    auto& shared = *static_cast<kvm_run*>(shared_.get());
    const Deadline deadline(shared, limit);
    while (ioctl(cpu_.get(), KVM_RUN, 0UL) != 0) {
        if (errno != EINTR) {
            throw Error::system("KVM could not run the VM");
        }
        if (shared.immediate_exit != 0) {
            throw Error(ErrorKind::Failed,
                        "The VM was not done after {}, and has been ended. If the "
                        "campaign needs longer, raise --duration.",
                        formatDuration(static_cast<std::uint64_t>(limit.count())));
        }
    }
    if (shared.exit_reason != KVM_EXIT_HLT || steps_.back().ended == 0) {
        throw Error(ErrorKind::Failed,
                    "The VM crashed (KVM's exit reason {}). A call that writes to "
                    "memory must be given an address below 0x{:x}.",
                    shared.exit_reason, tablesAt);
    }
}

} // namespace coreshield::hypercalls
