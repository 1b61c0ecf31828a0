// The layout of a recording's file: a preamble, and then compressed frames.
#pragma once

#include "recording/contents.h"

namespace coreshield::recording {

inline constexpr std::string_view magic = "CORESHLD";
inline constexpr std::size_t preambleSize = magic.size() + sizeof(formatVersion);

std::string preamble();
/// Empty unless `bytes` begin with a preamble.
std::optional<std::uint32_t> versionOf(std::string_view bytes);

enum class FrameKind : std::uint32_t { Header = 1, Summary, Detail, End, Index };

struct Frame {
    static constexpr std::size_t headSize = 32;
    /// Every body begins so, which lets a reader find its feet after damage.
    static constexpr std::string_view bodyMagic = "\x28\xb5\x2f\xfd";
    static constexpr std::size_t maxMessageSize = std::size_t{64} << 20;

    /// Empty if `bytes` are not the head of a frame, and the start of its body.
    static std::optional<Frame> fromHead(std::string_view bytes);
    /// The head, and `message` compressed.
    std::string around(std::string_view message) const;

    FrameKind kind = FrameKind::End;
    TimeRange range;
    std::uint64_t unixNs = 0; // At the range's end.
    std::uint32_t bodySize = 0;
};

/// The message in a frame's body. Throws if that is damaged.
std::string messageIn(std::string_view body);

} // namespace coreshield::recording
