// JSON for every type that lists its fields (see fields.h).
#pragma once

#include "base/cpu_set.h"
#include "base/error.h"
#include "base/fields.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

namespace coreshield {

using Json = nlohmann::ordered_json;

template <class T>
Json toJson(const T& value) {
    if constexpr (Record<T>) {
        Json object = Json::object();
        T::fields(value, [&](const char* key, const auto& field) { object[key] = toJson(field); });
        return object;
    } else if constexpr (NamedEnum<T>) {
        return nameOf(value);
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        return value.list();
    } else if constexpr (isOptional<T>) {
        return value ? toJson(*value) : Json();
    } else if constexpr (isVector<T>) {
        Json array = Json::array();
        for (const auto& element : value) {
            array.push_back(toJson(element));
        }
        return array;
    } else {
        return value;
    }
}

/// Throws on a wrong type, and on a number that its field cannot hold. A key that is absent leaves
/// its field as it is.
template <class T>
void fromJson(const Json& json, T& value) {
    if constexpr (Record<T>) {
        const auto& object = json.get_ref<const Json::object_t&>();
        T::fields(value, [&](const char* key, auto& field) {
            if (const auto found = object.find(key); found != object.end()) {
                fromJson(found->second, field);
            }
        });
    } else if constexpr (NamedEnum<T>) {
        const auto named = enumNamed<T>(json.get<std::string>());
        if (!named) {
            throw Error(ErrorKind::Failed, "unknown value " + json.dump());
        }
        value = *named;
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        std::vector<Cpu> cpus;
        fromJson(json, cpus);
        value = CpuSet::fromList(cpus);
    } else if constexpr (isVector<T>) {
        value.clear();
        for (const Json& element : json.get_ref<const Json::array_t&>()) {
            fromJson(element, value.emplace_back());
        }
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        const bool fits =
            json.is_number_unsigned()
                ? std::in_range<T>(json.get<std::uint64_t>())
                : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
        if (!fits) {
            throw Error(ErrorKind::Failed, "expected a whole number from " +
                                               std::to_string(std::numeric_limits<T>::min()) +
                                               " to " +
                                               std::to_string(std::numeric_limits<T>::max()));
        }
        value = json.get<T>();
    } else {
        json.get_to(value);
    }
}

} // namespace coreshield
