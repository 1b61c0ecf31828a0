#pragma once

#include "base/error.h"
#include "model/status.h"

#include <spdlog/spdlog.h>

namespace coreshield {

/// An eBPF object while it is needed, or the reason that the kernel gave for not having it.
template <class Programs>
struct Loaded {
    /// `loss` says what goes missing without it. A refused load is not tried again while needed.
    void keep(bool needed, const Note& loss, const auto&... arguments) {
        if (!needed) {
            drop();
        } else if (!programs && !whyNot) {
            try {
                programs.emplace(arguments...);
            } catch (const Error& error) {
                whyNot = {loss.id, fmt::format("{}, because {}.", loss.summary, error.what()),
                          loss.fix};
                spdlog::warn("{}", whyNot->summary);
            }
        }
    }

    void drop() {
        programs.reset();
        whyNot.reset();
    }

    std::optional<Programs> programs;
    std::optional<Note> whyNot;
};

inline std::vector<Note> present(std::initializer_list<std::optional<Note>> reasons) {
    std::vector<Note> notes;
    for (const auto& reason : reasons) {
        if (reason) {
            notes.push_back(*reason);
        }
    }
    return notes;
}

} // namespace coreshield
