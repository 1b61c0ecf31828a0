#include "tests/benchmarks/rig/rig.h"

#include <map>

int main(int argc, char** argv) {
    using namespace coreshield::rig;
    const std::map<std::string, int (*)(const Arguments&)> parts{
        {"growth", growth}, {"probe", probe}, {"recording", makeRecording}, {"window", window}};
    return argc < 2 ? 2 : parts.at(argv[1])({argv + 2, argv + argc});
}
