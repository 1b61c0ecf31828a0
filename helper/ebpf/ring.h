#pragma once

#include "helper/ebpf/loading.h"

#include <cstring>

namespace coreshield {

/// The reading end of an eBPF ring buffer. Bytes that a record lacks of `Record` are zero.
template <class Record>
class Ring {
public:
    /// take() stops at `most`, as the programs may write as fast as it reads.
    Ring(int mapFd, std::size_t most)
        : most_(most), ring_(checked(ring_buffer__new(mapFd, onRecord, this, nullptr))) {}
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;

    std::vector<Record> take() {
        ring_buffer__consume(ring_.get());
        return std::exchange(records_, {});
    }

private:
    static int onRecord(void* context, void* bytes, std::size_t size) noexcept {
        auto& self = *static_cast<Ring*>(context);
        std::memcpy(&self.records_.emplace_back(), bytes, std::min(size, sizeof(Record)));
        return self.records_.size() < self.most_ ? 0 : -EAGAIN;
    }

    std::size_t most_;
    std::vector<Record> records_;
    Owned<ring_buffer, ring_buffer__free> ring_;
};

} // namespace coreshield
