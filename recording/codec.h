// Protocol Buffers for every type that lists its fields (see fields.h), which are numbered from 1.
#pragma once

#include "base/cpu_set.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"

#include <algorithm>
#include <limits>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace coreshield::recording {

template <Record T>
void encodeFields(protozero::pbf_writer& writer, const T& value);

template <class T>
void encodeField(protozero::pbf_writer& writer, protozero::pbf_tag_type tag, const T& value) {
    if constexpr (Record<T>) { // Each has a number in it, and so is never dropped as empty.
        protozero::pbf_writer inner(writer, tag);
        encodeFields(inner, value);
    } else if constexpr (isOptional<T>) {
        if (value) {
            encodeField(writer, tag, *value);
        }
    } else if constexpr (isVector<T>) {
        for (const auto& element : value) {
            encodeField(writer, tag, element);
        }
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        writer.add_string(tag, value.toString());
    } else if constexpr (std::is_same_v<T, std::string>) {
        writer.add_string(tag, value);
    } else if constexpr (std::is_same_v<T, std::int32_t>) {
        writer.add_sint32(tag, value);
    } else {
        static_assert(std::is_enum_v<T> || std::is_unsigned_v<T>);
        writer.add_uint64(tag, static_cast<std::uint64_t>(value));
    }
}

template <Record T>
void encodeFields(protozero::pbf_writer& writer, const T& value) {
    protozero::pbf_tag_type tag = 0;
    T::fields(value,
              [&](const char* /*key*/, const auto& field) { encodeField(writer, ++tag, field); });
}

template <Record T>
std::string encoded(const T& value) {
    std::string bytes;
    protozero::pbf_writer writer(bytes);
    encodeFields(writer, value);
    return bytes;
}

/// Takes bytes from anyone. Text comes out printable, and what makes no sense throws.
class Decoder {
public:
    template <Record T>
    static T decoded(std::string_view bytes) {
        T value;
        Decoder().decodeFields(protozero::pbf_reader(bytes.data(), bytes.size()), value);
        return value;
    }

private:
    static constexpr std::size_t longestText = std::size_t{20} << 10; // A whole path, escaped.

    [[noreturn]] static void reject() {
        throw Error(ErrorKind::Failed, "The message is malformed.");
    }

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

    static std::string_view bytesOf(protozero::pbf_reader& reader) {
        require(reader.wire_type() == protozero::pbf_wire_type::length_delimited);
        const protozero::data_view view = reader.get_view();
        return {view.data(), view.size()};
    }

    static std::uint64_t numberOf(protozero::pbf_reader& reader, std::uint64_t most) {
        require(reader.wire_type() == protozero::pbf_wire_type::varint);
        const std::uint64_t number = reader.get_uint64();
        require(number <= most);
        return number;
    }

    template <Record T>
    void decodeFields(protozero::pbf_reader reader, T& value) {
        while (reader.next()) {
            const protozero::pbf_tag_type wanted = reader.tag();
            protozero::pbf_tag_type tag = 0;
            T::fields(value, [&](const char* /*key*/, auto& field) {
                if (++tag == wanted) {
                    this->decodeField(reader, field);
                }
            });
            if (wanted > tag) {
                reader.skip();
            }
        }
    }

    template <class T>
    void decodeField(protozero::pbf_reader& reader, T& value) {
        if constexpr (Record<T>) {
            const std::string_view bytes = bytesOf(reader);
            decodeFields(protozero::pbf_reader(bytes.data(), bytes.size()), value);
            if constexpr (requires { value.isSound(); }) {
                require(value.isSound());
            }
        } else if constexpr (requires { namesOf(*value); }) { // One from a later release is absent.
            const std::uint64_t number = numberOf(reader, UINT32_MAX);
            using Enum = typename T::value_type;
            value = number < namesOf(Enum{}).size() ? T(static_cast<Enum>(number)) : T();
        } else if constexpr (isOptional<T>) {
            decodeField(reader, value.emplace());
        } else if constexpr (isVector<T>) {
            spend(sizeof(typename T::value_type));
            decodeField(reader, value.emplace_back());
        } else if constexpr (std::is_same_v<T, CpuSet>) {
            value = CpuSet::fromKernel(bytesOf(reader));
            spend(value.words().size() * sizeof(std::uint64_t));
        } else if constexpr (std::is_same_v<T, std::string>) {
            const std::string_view bytes = bytesOf(reader);
            const bool isPlain =
                bytes.size() <= longestText &&
                std::ranges::all_of(bytes, [](char each) { return each >= ' ' && each <= '~'; });
            value = isPlain ? std::string(bytes) : printable(bytes, longestText);
            spend(value.size());
        } else if constexpr (NamedEnum<T>) {
            const std::uint64_t number = numberOf(reader, UINT32_MAX);
            require(number < namesOf(T{}).size() || nameOf(T{}) == "other");
            value = number < namesOf(T{}).size() ? static_cast<T>(number) : T{};
        } else if constexpr (std::is_same_v<T, std::int32_t>) {
            value = protozero::decode_zigzag32(
                static_cast<std::uint32_t>(numberOf(reader, UINT32_MAX)));
        } else {
            value = static_cast<T>(numberOf(reader, std::numeric_limits<T>::max()));
        }
    }

    std::size_t memoryLeft_ = std::size_t{256} << 20;
};

} // namespace coreshield::recording
