// A user database that takes ten seconds to answer. It knows the names that begin with "far".
#include <nss.h>
#include <pwd.h>
#include <string_view>
#include <thread>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" nss_status _nss_slow_getpwnam_r(const char* name, passwd* entry, char* strings,
                                           std::size_t /*size*/, int* /*error*/) {
    if (!std::string_view(name).starts_with("far")) {
        return NSS_STATUS_NOTFOUND;
    }
    std::this_thread::sleep_for(std::chrono::seconds(10));
    *strings = '\0';
    *entry = {strings, strings, 4321, 4321, strings, strings, strings};
    return NSS_STATUS_SUCCESS;
}
