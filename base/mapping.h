#pragma once

#include <memory>
#include <sys/mman.h>

namespace coreshield {

struct Unmap {
    std::size_t bytes = 0;
    void operator()(void* address) const { munmap(address, bytes); }
};

template <class Value>
using Mapping = std::unique_ptr<Value, Unmap>;

/// The first `count` values of a map or a file, as shared memory. Null, with errno set, on failure.
template <class Value>
Mapping<Value> mapShared(int fd, std::size_t count = 1) {
    const std::size_t bytes = count * sizeof(Value);
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return {address != MAP_FAILED ? static_cast<Value*>(address) : nullptr, Unmap{bytes}};
}

} // namespace coreshield
