// A value type lists its fields once, and the D-Bus, JSON and recording codecs walk that list:
//
//     static void fields(auto& self, auto&& visit) { visit("cpu", self.cpu); }
//
// An enum lists its names, in order, in a function `namesOf(Enum)`. Keys and names are API. So is
// their order, which numbers them in a recording: add new ones at the end.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

namespace coreshield {

struct IgnoreField {
    void operator()(const char* /*key*/, const auto& /*value*/) const {}
};

template <class T>
concept Record = requires(T& value) { T::fields(value, IgnoreField{}); };

template <class T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) { namesOf(value); };

template <class T>
inline constexpr bool isOptional = false;
template <class T>
inline constexpr bool isOptional<std::optional<T>> = true;

template <class T>
inline constexpr bool isVector = false;
template <class T>
inline constexpr bool isVector<std::vector<T>> = true;

template <NamedEnum Enum>
constexpr std::string_view nameOf(Enum value) {
    return namesOf(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> enumNamed(std::string_view name) {
    const auto names = namesOf(Enum{});
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (names.at(index) == name) {
            return static_cast<Enum>(index);
        }
    }
    return std::nullopt;
}

} // namespace coreshield
