#include "gui/command_words.h"

#include "common/error.h"
#include "common/search_path.h"
#include "gui/wording.h"

#include <QCoreApplication>
#include <QRegularExpression>
#include <wordexp.h>

namespace coreshield {
namespace {

struct CommandWords {
    Q_DECLARE_TR_FUNCTIONS(CommandWords)
};

[[noreturn]] void refuse(const QString& why) {
    throw Error(ErrorKind::InvalidArgument, why.toStdString());
}

} // namespace

std::vector<std::string> splitCommand(const QString& line) {
    wordexp_t words{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only the window's thread changes the environment.
    const int problem = wordexp(line.trimmed().toLocal8Bit(), &words, WRDE_NOCMD);
    if (problem == WRDE_BADCHAR || problem == WRDE_CMDSUB) {
        refuse(CommandWords::tr(
            "Pipes, redirections and brackets need a shell. Put the command in sh -c '…'."));
    }
    if (problem != 0) {
        refuse(CommandWords::tr("A quote or a bracket in the command is not closed."));
    }
    std::vector<std::string> command(words.we_wordv, words.we_wordv + words.we_wordc);
    wordfree(&words);

    static const QRegularExpression assignment(QStringLiteral("^[A-Za-z_]\\w*="));
    const auto program = std::ranges::find_if(
        command, [](const std::string& word) { return !assignment.match(qt(word)).hasMatch(); });
    if (program == command.end()) {
        refuse(CommandWords::tr("Type the command to start, or choose a program with Browse."));
    }
    findProgram(*program);
    if (program != command.begin()) {
        command.insert(command.begin(), "env");
    }
    return command;
}

QString quotedWord(const QString& word) {
    static const QRegularExpression plain(QStringLiteral("^[A-Za-z0-9_./+-]+$"));
    if (plain.match(word).capturedLength() == word.size() && !word.isEmpty()) {
        return word;
    }
    const QString quoted = "'" + QString(word).replace("'", R"('\'')") + "'";
    return word.startsWith("'") ? quoted.mid(2) : quoted; // glibc takes a leading '' for a word.
}

Path findProgram(const std::string& name) {
    const auto file = findCommand(name);
    if (!file) {
        refuse(
            CommandWords::tr("There is no program “%1”. Check its name, or choose it with Browse.")
                .arg(qt(printable(name, 200))));
    }
    if (is_directory(*file) || access(file->c_str(), X_OK) != 0) {
        refuse(CommandWords::tr("%1 is not a program that you may run. Check its permissions.")
                   .arg(qt(printable(file->native(), 200))));
    }
    return absolute(*file).lexically_normal();
}

} // namespace coreshield
