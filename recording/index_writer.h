#pragma once

#include "recording/frames.h"

#include <array>

namespace coreshield::recording {

/// Sums up summaries by eights, those sums by eights again, and so on. A reader can then draw any
/// length of time from a few hundred frames. Each call returns the frames that are now due.
class IndexWriter {
public:
    static constexpr std::size_t fanOut = 8;

    /// `range` must follow the last one without a pause.
    std::string add(const Summary& summary, TimeRange range) { return add(0, summary, range); }
    /// Before a pause, and at the end.
    std::string close();

private:
    struct Level {
        Summary sum;
        TimeRange range;
        std::size_t parts = 0;
        std::size_t intruders = 0;
    };

    std::string add(std::size_t level, const Summary& summary, TimeRange range);
    std::string close(std::size_t level);

    std::array<Level, 4> levels_;
};

} // namespace coreshield::recording
