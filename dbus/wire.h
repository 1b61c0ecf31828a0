// D-Bus encoding for every type that lists its fields (see base/fields.h).
//
// A record is an a{sv}, so that a later release can add keys. A record marked `isRow` comes by the
// hundred and is a struct; its fields can never change, and a new column must be a new key.
#pragma once

#include "base/cpu_set.h"
#include "base/fields.h"
#include "dbus/sdbus_versions.h"

namespace coreshield::wire {

template <class T>
concept Row = Record<T> && T::isRow;

template <class T>
const std::string& signature();

template <Row T>
const std::string& rowContents() {
    static const std::string contents = [] {
        std::string types;
        const T row;
        T::fields(row,
                  [&]<class Field>(const char*, const Field&) { types += signature<Field>(); });
        return types;
    }();
    return contents;
}

template <class T>
const std::string& signature() {
    static const std::string text = []() -> std::string {
        if constexpr (Row<T>) {
            return "(" + rowContents<T>() + ")";
        } else if constexpr (Record<T>) {
            return "a{sv}";
        } else if constexpr (NamedEnum<T>) {
            return "s";
        } else if constexpr (std::is_same_v<T, CpuSet>) {
            return "au";
        } else if constexpr (isVector<T>) {
            return "a" + signature<typename T::value_type>();
        } else {
            return portable::signatureOf<T>();
        }
    }();
    return text;
}

template <class T>
void write(sdbus::Message& message, const T& value);

/// An empty optional is left out.
template <class T>
void writeEntry(sdbus::Message& message, const char* key, const T& value) {
    if constexpr (isOptional<T>) {
        if (value) {
            writeEntry(message, key, *value);
        }
    } else {
        message.openDictEntry("sv") << key;
        write(message.openVariant(portable::types(signature<T>())), value);
        message.closeVariant().closeDictEntry();
    }
}

template <class T>
void write(sdbus::Message& message, const T& value) {
    if constexpr (Row<T>) {
        message.openStruct(portable::types(rowContents<T>()));
        T::fields(value, [&](const char*, const auto& field) { write(message, field); });
        message.closeStruct();
    } else if constexpr (Record<T>) {
        message.openContainer("{sv}");
        T::fields(value,
                  [&](const char* key, const auto& field) { writeEntry(message, key, field); });
        message.closeContainer();
    } else if constexpr (NamedEnum<T>) {
        message << std::string(nameOf(value));
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        message << value.list();
    } else if constexpr (isVector<T>) {
        message.openContainer(portable::types(signature<typename T::value_type>()));
        for (const auto& element : value) {
            write(message, element);
        }
        message.closeContainer();
    } else {
        message << value;
    }
}

/// At the end of an array, leaves `message` false and `value` as it was.
template <class T>
void read(sdbus::Message& message, T& value);

template <class T>
void readVariant(sdbus::Message& message, T& value) {
    if constexpr (isOptional<T>) {
        readVariant(message, value.emplace());
    } else {
        read(message.enterVariant(portable::types(signature<T>())), value);
        message.exitVariant();
    }
}

/// Calls `readElement` until it has met the array's end.
void readArray(sdbus::Message& message, const std::string& elementType, const auto& readElement) {
    if (message.enterContainer(portable::types(elementType))) {
        while (message) {
            readElement();
        }
        message.clearFlags();
        message.exitContainer();
    }
}

/// Skips a key that this release does not know.
template <Record T>
void readEntry(sdbus::Message& message, T& record) {
    if (!message.enterDictEntry("sv")) {
        return;
    }
    std::string key;
    message >> key;
    bool known = false;
    T::fields(record, [&](const char* name, auto& field) {
        if (key == name) {
            readVariant(message, field);
            known = true;
        }
    });
    if (!known) {
        sdbus::Variant skipped;
        message >> skipped;
    }
    message.exitDictEntry();
}

template <class T>
void read(sdbus::Message& message, T& value) {
    if constexpr (Row<T>) {
        if (message.enterStruct(portable::types(rowContents<T>()))) {
            T::fields(value, [&](const char*, auto& field) { read(message, field); });
            message.exitStruct();
        }
    } else if constexpr (Record<T>) {
        readArray(message, "{sv}", [&] { readEntry(message, value); });
    } else if constexpr (NamedEnum<T>) {
        std::string name;
        message >> name;
        value = enumNamed<T>(name).value_or(value);
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        std::vector<Cpu> cpus;
        message >> cpus;
        value = CpuSet::fromList(cpus);
    } else if constexpr (isVector<T>) {
        readArray(message, signature<typename T::value_type>(), [&] {
            typename T::value_type element{};
            read(message, element);
            if (message) {
                value.push_back(std::move(element));
            }
        });
    } else {
        message >> value;
    }
}

/// The next argument.
template <class T>
T take(sdbus::Message& message) {
    T value{};
    read(message, value);
    return value;
}

} // namespace coreshield::wire
