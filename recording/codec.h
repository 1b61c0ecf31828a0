// Protocol Buffers for every type that lists its fields (see fields.h), which are numbered from 1.
#pragma once

#include "recording/value_checks.h"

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

class Decoder : ValueChecks {
public:
    template <Record T>
    static T decoded(std::string_view bytes) {
        T value;
        Decoder().decodeFields(protozero::pbf_reader(bytes.data(), bytes.size()), value);
        return value;
    }

private:
    static std::string_view bytesOf(protozero::pbf_reader& reader) {
        require(reader.wire_type() == protozero::pbf_wire_type::length_delimited);
        const protozero::data_view view = reader.get_view();
        return {view.data(), view.size()};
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
            checkRecord(value);
        } else if constexpr (isOptional<T> && !isOptionalEnum<T>) {
            decodeField(reader, value.emplace());
        } else if constexpr (isVector<T>) {
            spend(sizeof(typename T::value_type));
            decodeField(reader, value.emplace_back());
        } else if constexpr (isText<T>) {
            setText(value, bytesOf(reader));
        } else {
            require(reader.wire_type() == protozero::pbf_wire_type::varint);
            setNumber(value, reader.get_uint64());
        }
    }
};

} // namespace coreshield::recording
