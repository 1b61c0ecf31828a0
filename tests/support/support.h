#pragma once

#include "base/error.h"
#include "base/files.h"

#include <QTemporaryDir>
#include <QTest>
#include <fstream>
#include <random>

namespace coreshield {

/// The message of what `function` throws; empty if it throws nothing.
QString errorOf(const auto& function) {
    return QString::fromStdString(attempt(function).message());
}

/// A folder that stands in for "/".
class FakeRoot {
public:
    Path path() const { return folder_.path().toStdString(); }

    void write(const Path& file, std::string_view content) const {
        std::filesystem::create_directories((path() / file).parent_path());
        std::ofstream(path() / file) << content;
    }

private:
    QTemporaryDir folder_;
};

/// The same choices on every run.
class Dice {
public:
    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(engine_() % limit); }

    std::string text(std::string_view alphabet, std::size_t longest) {
        std::string result(below(longest + 1), ' ');
        for (char& each : result) {
            each =
                alphabet.empty() ? static_cast<char>(below(256)) : alphabet[below(alphabet.size())];
        }
        return result;
    }

    /// `sample` with a few bytes replaced, and perhaps cut short.
    std::string damaged(std::string sample) {
        for (auto edits = below(4); edits > 0; --edits) {
            sample[below(sample.size())] = static_cast<char>(below(256));
        }
        return below(2) == 0 ? sample : sample.substr(0, below(sample.size()));
    }

private:
    std::mt19937 engine_{1};
};

} // namespace coreshield
