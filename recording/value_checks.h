#pragma once

#include "base/cpu_set.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"

#include <algorithm>
#include <limits>
#include <protozero/varint.hpp>

namespace coreshield::recording {

/// What each decoder does with bytes from anyone. Text comes out printable, and what makes no sense
/// throws.
class ValueChecks {
protected:
    template <class T>
    static constexpr bool isText = std::is_same_v<T, std::string> || std::is_same_v<T, CpuSet>;
    template <class T>
    static constexpr bool isOptionalEnum = requires(T value) { namesOf(*value); };

    static void require(bool condition) {
        if (!condition) {
            reject();
        }
    }

    /// Two bytes can stand for an empty message that takes hundreds.
    void spend(std::size_t bytes) {
        require(bytes <= memoryLeft_);
        memoryLeft_ -= bytes;
    }

    std::size_t memoryLeft() const { return memoryLeft_; }

    template <Record T>
    static void checkRecord(const T& value) {
        if constexpr (requires { value.isSound(); }) {
            require(value.isSound());
        }
    }

    void setText(CpuSet& value, std::string_view bytes) {
        value = CpuSet::fromKernel(bytes);
        spend(value.words().size() * sizeof(std::uint64_t));
    }

    void setText(std::string& value, std::string_view bytes) {
        const bool isPlain =
            bytes.size() <= longestText &&
            std::ranges::all_of(bytes, [](char each) { return each >= ' ' && each <= '~'; });
        value = isPlain ? std::string(bytes) : printable(bytes, longestText);
        spend(value.size());
    }

    template <class T>
    static void setNumber(T& value, std::uint64_t number) {
        if constexpr (isOptionalEnum<T>) { // One from a later release is absent.
            using Enum = typename T::value_type;
            value = number < namesOf(Enum{}).size() ? T(static_cast<Enum>(number)) : T();
        } else if constexpr (NamedEnum<T>) {
            require(number < namesOf(T{}).size() || nameOf(T{}) == "other");
            value = number < namesOf(T{}).size() ? static_cast<T>(number) : T{};
        } else if constexpr (std::is_same_v<T, std::int32_t>) {
            require(number <= UINT32_MAX);
            value = protozero::decode_zigzag32(static_cast<std::uint32_t>(number));
        } else {
            require(number <= std::uint64_t{std::numeric_limits<T>::max()});
            value = static_cast<T>(number);
        }
    }

private:
    static constexpr std::size_t longestText = std::size_t{20} << 10; // A whole path, escaped.

    [[noreturn]] static void reject() {
        throw Error(ErrorKind::Failed, "The message is malformed.");
    }

    std::size_t memoryLeft_ = std::size_t{256} << 20;
};

} // namespace coreshield::recording
