#include "recording/index_writer.h"

#include "base/rows.h"
#include "recording/columns.h"

namespace coreshield::recording {

std::string IndexWriter::add(std::size_t level, const Summary& summary, TimeRange range) {
    constexpr std::size_t mostRows = 1024; // A sum has all changes, and must fit in a frame.
    Level& open = levels_.at(level);
    open.range = {open.parts++ == 0 ? range.fromNs : open.range.fromNs, range.toNs};
    open.sum.total.append(summary.total);
    open.sum.shorten(); // The last level takes an hour to fill, and must not grow meanwhile.
    append(open.sum.changes, summary.changes);
    append(open.sum.users, summary.users);
    for (const Change& change : summary.changes) {
        open.intruders += change.intruders ? change.intruders->intruders.size() : 0;
    }
    const bool isFull = open.parts == fanOut || open.intruders + open.sum.changes.size() > mostRows;
    return isFull ? close(level) : std::string();
}

std::string IndexWriter::close(std::size_t level) {
    Level full = std::exchange(levels_.at(level), {});
    if (full.parts == 0) {
        return {};
    }
    const std::string frame =
        full.parts > 1 ? Frame{FrameKind::Index, full.range}.around(inColumns(full.sum)) : "";
    return level + 1 < levels_.size() ? frame + add(level + 1, full.sum, full.range) : frame;
}

std::string IndexWriter::close() {
    std::string frames;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
        frames += close(level);
    }
    return frames;
}

} // namespace coreshield::recording
