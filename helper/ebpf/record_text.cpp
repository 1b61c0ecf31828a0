#include "helper/ebpf/record_text.h"

#include "base/text.h"

#include <cstring>

namespace coreshield {

std::string textOf(std::span<const char> field) {
    return printable({field.data(), strnlen(field.data(), field.size())});
}

std::string pathOf(const cs_origin& origin) {
    const std::string_view parts(origin.path,
                                 std::min<std::size_t>(origin.path_bytes, sizeof(origin.path)));
    std::string path;
    for (const auto part : split(parts, std::string_view("\0", 1))) {
        path.insert(0, "/" + printable(part));
    }
    return origin.path_complete != 0 || path.empty() ? path : "…" + path;
}

} // namespace coreshield
