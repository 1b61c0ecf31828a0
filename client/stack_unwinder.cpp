#include "client/stack_unwinder.h"

#include "base/files.h"
#include "base/text.h"
#include "system/kernel.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>

namespace coreshield {
namespace {

constexpr std::size_t maxFrames = 16;
constexpr std::size_t maxProcesses = 32;

std::string demangled(const char* symbol) {
    const std::string name(cut(symbol, '@').first); // Without its version.
    const std::unique_ptr<char, decltype(&free)> plain(
        name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
        free);
    return plain ? plain.get() : name;
}

/// "take_lock (loop.c:42)", "read (libc.so.6)" or "libc.so.6+0x8a4f2"
std::string frameAt(Dwfl* files, Dwarf_Addr address) {
    Dwfl_Module* module = dwfl_addrmodule(files, address);
    if (module == nullptr) {
        return "(no file)";
    }
    Dwarf_Addr base = 0;
    std::string place =
        Path(dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr))
            .filename();
    const char* symbol = dwfl_module_addrname(module, address);
    if (symbol == nullptr) {
        return fmt::format("{}+{:#x}", place, address - base);
    }
    int line = 0;
    if (const char* source = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line,
                                           nullptr, nullptr, nullptr)) {
        place = fmt::format("{}:{}", Path(source).filename().native(), line);
    }
    return fmt::format("{} ({})", demangled(symbol), place);
}

} // namespace

class StackUnwinder::Process {
public:
    explicit Process(Pid pid) : pid_(pid) {}

    /// What is known of one that has ended stays.
    void readMaps() {
        std::string maps = readValue(procFile(pid_, "maps"));
        std::string code;
        for (const std::string_view line : split(maps, "\n")) {
            code += line.find("r-xp") != std::string_view::npos ? line : "";
        }
        if (code.empty() || std::exchange(code_, code) == code) {
            return;
        }
        // The usual search for debug information would also ask servers, and wait for them.
        static const Dwfl_Callbacks finders{.find_elf = dwfl_linux_proc_find_elf,
                                            .find_debuginfo = dwfl_build_id_find_debuginfo};
        static const Dwfl_Thread_Callbacks readers{.next_thread = nextThread,
                                                   .memory_read = readWord,
                                                   .set_initial_registers = setRegisters};
        files_.reset(dwfl_begin(&finders));
        const auto pid = static_cast<pid_t>(pid_);
        if (!files_ || dwfl_linux_proc_report(files_.get(), pid) != 0 ||
            dwfl_report_end(files_.get(), nullptr, nullptr) != 0 ||
            !dwfl_attach_state(files_.get(), nullptr, pid, &readers, this)) {
            files_.reset();
        }
    }

    std::vector<std::string> framesOf(const StackCopy& copy) {
        copy_ = &copy;
        if (files_) { // It ends with an error where the copy does.
            dwfl_getthread_frames(files_.get(), static_cast<pid_t>(pid_), addFrame, this);
        }
        return std::exchange(frames_, {});
    }

private:
    static Process& from(void* self) { return *static_cast<Process*>(self); }

    static pid_t nextThread(Dwfl* /*files*/, void* self, void** thread) {
        return std::exchange(*thread, self) == nullptr ? static_cast<pid_t>(from(self).pid_) : 0;
    }

    static bool readWord(Dwfl* /*files*/, Dwarf_Addr address, Dwarf_Word* word, void* self) {
        const StackCopy& copy = *from(self).copy_;
        const std::uint64_t index = (address - copy.sp) / sizeof(*word);
        *word = index < copy.words.size() ? copy.words[index] : 0;
        return index < copy.words.size();
    }

    /// By DWARF's numbers for them.
    static bool setRegisters(Dwfl_Thread* thread, void* self) {
        const StackCopy& copy = *from(self).copy_;
        dwfl_thread_state_register_pc(thread, copy.pc);
#ifdef __x86_64__
        const std::array<Dwarf_Word, 2> registers{copy.fp, copy.sp};
        return dwfl_thread_state_registers(thread, 6, registers.size(), registers.data());
#else
        const std::array<Dwarf_Word, 3> registers{copy.fp, copy.lr, copy.sp};
        return dwfl_thread_state_registers(thread, 29, registers.size(), registers.data());
#endif
    }

    static int addFrame(Dwfl_Frame* frame, void* self) {
        Process& process = from(self);
        Dwarf_Addr address = 0;
        bool isInnermost = false;
        if (!dwfl_frame_pc(frame, &address, &isInnermost)) {
            return DWARF_CB_ABORT;
        }
        // The others are addresses to return to, and lie behind their calls.
        process.frames_.push_back(
            printable(frameAt(process.files_.get(), address - (isInnermost ? 0 : 1)), 200));
        return process.frames_.size() < maxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
    }

    Pid pid_;
    std::string code_; // Its mappings, as they were read.
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> files_{nullptr, dwfl_end};
    const StackCopy* copy_ = nullptr;
    std::vector<std::string> frames_;
};

StackUnwinder::StackUnwinder() = default;
StackUnwinder::~StackUnwinder() = default;

StackUnwinder::Process& StackUnwinder::processOf(Pid pid) {
    if (!processes_.contains(pid) && processes_.size() == maxProcesses) {
        processes_.erase(std::prev(processes_.end())); // The workload is mostly older.
    }
    auto& process = processes_[pid];
    process = process ? std::move(process) : std::make_unique<Process>(pid);
    process->readMaps();
    return *process;
}

void StackUnwinder::unwind(Deadlines& deadlines) {
    for (const LoopTally& loop : deadlines.loops) { // It may have ended by its first miss's sample.
        if (loop.hasDeadline && !processes_.contains(loop.thread.pid)) {
            processOf(loop.thread.pid);
        }
    }
    for (Miss& miss : deadlines.misses) {
        for (Stack& stack : miss.stacks) {
            if (const auto copy = std::exchange(stack.copy, std::nullopt)) {
                stack.frames = processOf(stack.thread.pid).framesOf(*copy);
            }
        }
        std::erase_if(miss.stacks, [](const Stack& stack) { return stack.frames.empty(); });
    }
}

} // namespace coreshield
