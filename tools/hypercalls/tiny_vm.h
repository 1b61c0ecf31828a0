#pragma once

#include "base/files.h"
#include "tools/hypercalls/injector.h"

#include <chrono>
#include <memory>

namespace coreshield::hypercalls {

/// A VM of one CPU with no devices, which runs the injector in the calling thread.
class TinyVm {
public:
    /// Throws an error of kind Unsupported if /dev/kvm cannot be opened.
    TinyVm(std::span<const Step> steps, std::size_t logWords);

    /// Throws if it crashes, or is not done within `limit`. SIGALRM is its own meanwhile.
    void run(Log log, std::chrono::nanoseconds limit);

    std::span<const Step> steps() const { return steps_; }
    std::span<const std::uint64_t> logged() const { return logged_; }

private:
    template <class T>
    T* at(std::uint64_t guestAddress) const;
    void fillMemory(std::span<const Step> steps, std::size_t logWords, std::size_t bytes);
    void describeCpu();
    void enterLongMode();

    FileDescriptor kvm_;
    std::shared_ptr<void> memory_;
    FileDescriptor vm_;
    FileDescriptor cpu_;
    std::shared_ptr<void> shared_;
    std::span<Step> steps_;
    std::span<std::uint64_t> logged_;
};

} // namespace coreshield::hypercalls
