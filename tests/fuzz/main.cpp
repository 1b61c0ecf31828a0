// Usage: fuzz-parser --PARSER CORPUS_FOLDER_OR_INPUT [LIBFUZZER_OPTION...]
//
// With no arguments, it lists the parsers.
#include "base/atomic_file.h"
#include "base/files.h"
#include "tests/fuzz/parsers.h"

using namespace coreshield;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*testOne)(const std::uint8_t*, std::size_t));

int main(int argc, char** argv) {
    static const fuzz::Parser* chosen = nullptr;
    for (const fuzz::Parser* parser : fuzz::allParsers()) {
        if (argc < 3) {
            std::puts(parser->name);
        } else if (argv[1] == std::string("--") + parser->name) {
            chosen = parser;
        }
    }
    if (chosen == nullptr) {
        return argc == 1 ? 0 : 2;
    }
    if (const Path corpus = argv[2]; is_directory(corpus)) {
        for (unsigned number = 0; const std::string& seed : chosen->seeds()) {
            replaceFile(corpus / ("seed-" + std::to_string(++number)), seed);
        }
    }
    return LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t* bytes, std::size_t size) {
        fuzz::feed(*chosen, {reinterpret_cast<const char*>(bytes), size});
        return 0;
    });
}
