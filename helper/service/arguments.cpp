#include "helper/service/arguments.h"

#include <cstring>

namespace coreshield {
namespace {

constexpr std::size_t maxTextBytes = 4096;
constexpr std::size_t maxWords = 16;

void requireAtMost(std::size_t size, std::size_t most, const char* what) {
    if (size > most) {
        throw Error(ErrorKind::LimitExceeded, "An argument can have at most {} {}. Send fewer.",
                    most, what);
    }
}

template <class Element>
std::vector<Element> takeList(sdbus::Message& call, Element (*takeOne)(sdbus::Message&),
                              std::size_t most, const char* what) {
    std::vector<Element> list;
    wire::readArray(call, wire::signature<Element>(), [&] {
        if (Element element = takeOne(call); call) {
            requireAtMost(list.size() + 1, most, what);
            list.push_back(std::move(element));
        }
    });
    return list;
}

} // namespace

Result<CpuSet> takeCpus(sdbus::Message& call) {
    const auto list = takeList(call, wire::take<Cpu>, CpuSet::capacity, "CPUs");
    return attempt([&] { return CpuSet::fromList(list); });
}

std::vector<Pid> takePids(sdbus::Message& call, std::size_t most) {
    return takeList(call, wire::take<Pid>, most, "processes");
}

std::string takeText(sdbus::Message& call) {
    char* text = nullptr; // It points into the message.
    call >> text;
    if (text == nullptr) {
        return {};
    }
    requireAtMost(strnlen(text, maxTextBytes + 1), maxTextBytes, "bytes");
    return text;
}

std::vector<std::string> takeWords(sdbus::Message& call) {
    return takeList(call, takeText, maxWords, "words");
}

} // namespace coreshield
