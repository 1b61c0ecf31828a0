#include "recording/frames.h"

#include "base/error.h"

#include <memory>
#include <zstd.h>

namespace coreshield::recording {
namespace {

/// Least significant byte first.
template <class Number>
void putNumber(std::string& bytes, Number number) {
    for (std::size_t index = 0; index < sizeof(Number); ++index) {
        bytes += static_cast<char>(number >> (8 * index));
    }
}

template <class Number>
Number takeNumber(std::string_view& bytes) {
    Number number = 0;
    for (std::size_t index = 0; index < sizeof(Number); ++index) {
        number |= Number{static_cast<unsigned char>(bytes[index])} << (8 * index);
    }
    bytes.remove_prefix(sizeof(Number));
    return number;
}

std::size_t zstdResult(std::size_t result) {
    if (ZSTD_isError(result) != 0) {
        throw Error(ErrorKind::Failed, ZSTD_getErrorName(result));
    }
    return result;
}

} // namespace

std::string preamble() {
    std::string bytes(magic);
    putNumber(bytes, formatVersion);
    return bytes;
}

std::optional<std::uint32_t> versionOf(std::string_view bytes) {
    if (bytes.size() < preambleSize || !bytes.starts_with(magic)) {
        return std::nullopt;
    }
    bytes.remove_prefix(magic.size());
    return takeNumber<std::uint32_t>(bytes);
}

std::optional<Frame> Frame::fromHead(std::string_view bytes) {
    constexpr std::uint64_t latestNs = std::uint64_t{1} << 63;
    if (bytes.size() < headSize || !bytes.substr(headSize).starts_with(bodyMagic)) {
        return std::nullopt;
    }
    Frame frame;
    frame.kind = FrameKind{takeNumber<std::uint32_t>(bytes)};
    frame.bodySize = takeNumber<std::uint32_t>(bytes);
    frame.range.fromNs = takeNumber<std::uint64_t>(bytes);
    frame.range.toNs = takeNumber<std::uint64_t>(bytes);
    frame.unixNs = takeNumber<std::uint64_t>(bytes);
    const bool isSound = frame.bodySize > 0 &&
                         frame.bodySize <= ZSTD_compressBound(maxMessageSize) &&
                         frame.range.fromNs <= frame.range.toNs && frame.range.toNs < latestNs &&
                         frame.unixNs < latestNs;
    return isSound ? std::optional(frame) : std::nullopt;
}

std::string Frame::around(std::string_view message) const {
    if (message.size() > maxMessageSize) {
        throw Error(ErrorKind::LimitExceeded, "One sample takes over 64 MiB. Record fewer CPUs.");
    }
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(
        ZSTD_createCCtx(), ZSTD_freeCCtx);
    zstdResult(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1));
    zstdResult(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 9));
    std::string body(ZSTD_compressBound(message.size()), '\0');
    body.resize(zstdResult(
        ZSTD_compress2(context.get(), body.data(), body.size(), message.data(), message.size())));
    std::string bytes;
    putNumber(bytes, static_cast<std::uint32_t>(kind));
    putNumber(bytes, static_cast<std::uint32_t>(body.size()));
    for (const std::uint64_t time : {range.fromNs, range.toNs, unixNs}) {
        putNumber(bytes, time);
    }
    return bytes + body;
}

std::string messageIn(std::string_view body) {
    const auto size = ZSTD_getFrameContentSize(body.data(), body.size());
    if (size > Frame::maxMessageSize) { // So are the values for "unknown" and "error".
        throw Error(ErrorKind::Failed, "The frame is malformed.");
    }
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
        ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string message(size, '\0');
    zstdResult(ZSTD_decompressDCtx(context.get(), message.data(), message.size(), body.data(),
                                   body.size()));
    return message;
}

} // namespace coreshield::recording
