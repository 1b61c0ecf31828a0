// The helper's place on the bus, and its members as org.coreshield.Helper1.xml declares them.
#pragma once

#include <array>
#include <string>

namespace coreshield {

struct Address {
    std::string service;
    std::string path;
    std::string interface;
};

struct Member {
    enum class Kind { method, signal };

    Kind kind;
    const char* name;
    const char* inTypes;
    const char* inNames; // Separated by spaces.
    const char* outTypes;
    const char* outNames;
};

inline Address helperAddress() {
    return {"org.coreshield.Helper1", "/org/coreshield/Helper1", "org.coreshield.Helper1"};
}

inline Address systemdAddress() {
    return {"org.freedesktop.systemd1", "/org/freedesktop/systemd1",
            "org.freedesktop.systemd1.Manager"};
}

inline constexpr std::array helperMembers{
#include "helper_members.inc"
};

} // namespace coreshield
