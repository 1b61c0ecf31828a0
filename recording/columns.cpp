#include "recording/columns.h"

#include "recording/codec.h"
#include "recording/residuals.h"

#include <any>
#include <unordered_map>

namespace coreshield::recording {
namespace {

enum Tag : protozero::pbf_tag_type { Numbers = 1, Parts, Texts };

/// A column has each of these once, and then refers to it by its number.
template <class T>
constexpr bool isShared = std::is_same_v<T, std::string> || std::is_same_v<T, CpuSet> ||
                          std::is_same_v<T, Cause> || std::is_same_v<T, Actor>;

class ColumnWriter {
public:
    template <class T>
    void add(const T& value) {
        if constexpr (isShared<T>) {
            const auto [entry, isNew] = known_.try_emplace(bytesOf(value), known_.size());
            addNumber(isNew ? 0 : entry->second + 1);
            if (isNew) {
                addNew(value);
            }
        } else if constexpr (std::is_same_v<T, Histogram>) {
            addNew(withSteps(value));
        } else {
            addNew(value);
        }
    }

    std::string bytes() const {
        std::string all;
        protozero::pbf_writer writer(all);
        if (const auto last = numbers_.find_last_not_of('\0'); last != std::string::npos) {
            writer.add_bytes(Numbers, numbers_.data(), last + 1);
        }
        for (const ColumnWriter& each : parts_) {
            writer.add_message(Parts, each.bytes());
        }
        for (const std::string& text : texts_) {
            writer.add_string(Texts, text);
        }
        return all;
    }

private:
    static std::string bytesOf(const std::string& text) { return text; }
    static std::string bytesOf(const CpuSet& cpus) { return cpus.toString(); }
    static std::string bytesOf(const Record auto& value) { return encoded(value); }

    void addNumber(std::uint64_t number) { protozero::add_varint_to_buffer(&numbers_, number); }

    ColumnWriter& part(std::size_t index) {
        return index < parts_.size() ? parts_[index] : parts_.emplace_back();
    }

    template <class T>
    void addNew(const T& value) {
        if constexpr (Record<T>) {
            std::size_t index = 0;
            T::fields(value,
                      [&](const char* /*key*/, const auto& field) { part(index++).add(field); });
        } else if constexpr (isOptional<T>) {
            addNumber(value ? 1 : 0);
            if (value) {
                part(0).add(*value);
            }
        } else if constexpr (isVector<T>) {
            addNumber(value.size());
            for (const auto& element : value) {
                part(0).add(element);
            }
        } else if constexpr (isShared<T>) {
            texts_.push_back(bytesOf(value));
        } else if constexpr (std::is_same_v<T, std::int32_t>) {
            addNumber(protozero::encode_zigzag32(value));
        } else {
            addNumber(static_cast<std::uint64_t>(value));
        }
    }

    std::string numbers_;
    std::vector<ColumnWriter> parts_;
    std::vector<std::string> texts_;
    std::unordered_map<std::string, std::size_t> known_;
};

class ColumnReader : ValueChecks {
public:
    template <class T>
    void readAll(std::string_view bytes, T& value) {
        Column root = parsed({bytes.data(), bytes.size()}, 0);
        read(root, value);
    }

private:
    struct Column {
        std::uint64_t nextNumber() {
            return next == end ? 0 : protozero::decode_varint(&next, end);
        }

        const char* next = nullptr;
        const char* end = nullptr;
        std::vector<Column> parts;
        std::vector<std::string_view> texts;
        std::size_t textsRead = 0;
        std::vector<std::pair<std::any, std::size_t>> known; // With the memory that each takes.
    };

    Column parsed(protozero::pbf_reader reader, int depth) {
        constexpr int deepest = 32;
        require(depth < deepest);
        Column column;
        while (reader.next()) {
            require(reader.wire_type() == protozero::pbf_wire_type::length_delimited);
            spend(sizeof(Column));
            const protozero::pbf_tag_type tag = reader.tag();
            const protozero::data_view view = reader.get_view();
            if (tag == Numbers) {
                column.next = view.data();
                column.end = view.data() + view.size();
            } else if (tag == Parts) {
                column.parts.push_back(parsed(protozero::pbf_reader(view), depth + 1));
            } else if (tag == Texts) {
                column.texts.emplace_back(view.data(), view.size());
            }
        }
        return column;
    }

    template <class T>
    void read(Column& column, T& value) {
        if constexpr (isShared<T>) {
            if (const std::uint64_t number = column.nextNumber(); number == 0) {
                const std::size_t before = memoryLeft();
                readNew(column, value);
                column.known.emplace_back(value, before - memoryLeft());
                spend(sizeof(column.known.back()) + sizeof(T) + column.known.back().second);
            } else {
                require(number <= column.known.size());
                const auto& [earlier, bytes] = column.known[number - 1];
                spend(bytes);
                value = std::any_cast<const T&>(earlier);
            }
        } else {
            readNew(column, value);
        }
    }

    template <class T>
    void readNew(Column& column, T& value) {
        if constexpr (Record<T>) {
            std::size_t index = 0;
            T::fields(value, [&](const char* /*key*/, auto& field) {
                if (index < column.parts.size()) { // Or else the writer did not know it yet.
                    this->read(column.parts[index++], field);
                }
            });
            if constexpr (std::is_same_v<T, Histogram>) {
                require(undoSteps(value));
            }
            checkRecord(value);
        } else if constexpr (isOptional<T> || isVector<T>) {
            readElements(column, value);
        } else if constexpr (isText<T>) {
            require(column.textsRead < column.texts.size());
            setText(value, column.texts[column.textsRead++]);
        } else {
            setNumber(value, column.nextNumber());
        }
    }

    template <class T>
    void readElements(Column& column, T& value) {
        const std::uint64_t count = column.nextNumber();
        if (count == 0) {
            return;
        }
        require(!column.parts.empty() && count <= (isVector<T> ? UINT32_MAX : 1));
        if constexpr (isVector<T>) {
            spend(count * sizeof(typename T::value_type));
            value.resize(count);
            for (auto& element : value) {
                read(column.parts[0], element);
            }
        } else if constexpr (isOptionalEnum<T>) {
            setNumber(value, column.parts[0].nextNumber());
        } else {
            read(column.parts[0], value.emplace());
        }
    }
};

std::string written(const auto& value) {
    ColumnWriter writer;
    writer.add(value);
    return writer.bytes();
}

} // namespace

std::string inColumns(const Summary& summary) {
    Summary lean = summary;
    toResiduals(lean.total);
    return written(lean);
}

std::string inColumns(const Detail& detail) {
    Detail lean = detail;
    std::ranges::for_each(lean.samples, toResiduals);
    return written(lean);
}

void fromColumns(std::string_view bytes, Summary& summary) {
    ColumnReader().readAll(bytes, summary);
    fromResiduals(summary.total);
}

void fromColumns(std::string_view bytes, Detail& detail) {
    ColumnReader().readAll(bytes, detail);
    std::ranges::for_each(detail.samples, fromResiduals);
}

} // namespace coreshield::recording
