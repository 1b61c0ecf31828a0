#include "helper/ebpf/loading.h"

#include "base/files.h"
#include "base/text.h"

#include <bpf/btf.h>
#include <cstdio>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace coreshield {
namespace {

int logLibbpf(libbpf_print_level level, const char* format, va_list arguments) {
    if (level == LIBBPF_WARN) {
        va_list again;
        va_copy(again, arguments);
        std::string text(
            static_cast<std::size_t>(std::max(0, vsnprintf(nullptr, 0, format, again))), ' ');
        va_end(again);
        if (vsnprintf(text.data(), text.size() + 1, format, arguments) > 0) {
            // A verifier log ends with the reason.
            constexpr std::size_t most = 2000;
            spdlog::info("{}", trimmed(text.substr(text.size() - std::min(text.size(), most))));
        }
    }
    return 0;
}

bool hasHook(const btf& types, std::string_view section, bool withFentry) {
    const auto [kind, name] = cut(section, '/');
    const std::string hook(name.value_or(""));
    if (kind.ends_with("tp_btf")) {
        return btf__find_by_name_kind(&types, ("btf_trace_" + hook).c_str(), BTF_KIND_TYPEDEF) > 0;
    }
    return withFentry && btf__find_by_name_kind(&types, hook.c_str(), BTF_KIND_FUNC) > 0;
}

} // namespace

void prepareLibbpf() {
    libbpf_set_print(logLibbpf);
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        throw Error(ErrorKind::Unsupported,
                    "this kernel has no BTF type information (CONFIG_DEBUG_INFO_BTF)");
    }
}

bool isFtraceOff() {
    return readValue("/proc/sys/kernel/ftrace_enabled") == "0";
}

void chooseHooks(bpf_object& object, bool withFentry, const char* module) {
    const Owned<btf, btf__free> core(btf__load_vmlinux_btf());
    // A module's types are in the kernel's own if it is built in.
    const bool isApart = core && module != nullptr && exists(Path("/sys/kernel/btf") / module);
    const Owned<btf, btf__free> both(isApart ? btf__load_module_btf(module, core.get()) : nullptr);
    const btf* types = checked(isApart ? both.get() : core.get());
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, &object) {
        if (!bpf_program__autoload(program)) {
            bpf_program__set_autoload(
                program, hasHook(*types, bpf_program__section_name(program), withFentry));
        }
    }
}

bool kernelHasFunction(const char* name) {
    const Owned<btf, btf__free> types(checked(btf__load_vmlinux_btf()));
    return btf__find_by_name_kind(types.get(), name, BTF_KIND_FUNC) > 0;
}

Error refusal(int code) {
    const auto reason = std::generic_category().message(code);
    return Error(ErrorKind::Unsupported,
                 code == EPERM || code == ENOSYS
                     ? fmt::format("eBPF is denied to the helper ({})", reason)
                     : fmt::format("the kernel did not accept the eBPF program ({})", reason))
        .withCode(code);
}

void check(int libbpfResult) {
    if (libbpfResult != 0) {
        throw refusal(-libbpfResult);
    }
}

void storeMask(std::span<__u64> mask, const CpuSet& cpus) {
    for (std::size_t index = 0; index < mask.size(); ++index) {
        mask[index] = index < cpus.words().size() ? cpus.words()[index] : 0;
    }
}

Link attach(const bpf_program* program) {
    return Link(checked(bpf_program__attach(program)));
}

std::uint64_t skippedRunsOf(const bpf_object& object) {
    std::uint64_t skipped = 0;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, &object) {
        bpf_prog_info facts{};
        std::uint32_t size = sizeof(facts);
        if (bpf_program__autoload(program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &facts, &size) == 0) {
            skipped += facts.recursion_misses;
        }
    }
    return skipped;
}

std::uint32_t pidNamespaceInode() {
    constexpr ino_t initialNamespace = 0xEFFFFFFC; // PROC_PID_INIT_INO
    struct stat inode{};
    const bool nested = stat("/proc/self/ns/pid", &inode) == 0 && inode.st_ino != initialNamespace;
    return nested ? static_cast<std::uint32_t>(inode.st_ino) : 0;
}

} // namespace coreshield
