#include "gui/models/command_line.h"

#include "base/error.h"
#include "client/search_path.h"
#include "gui/style/format.h"

#include <QCoreApplication>
#include <QDir>
#include <QRegularExpression>

namespace coreshield {
namespace {

struct CommandLineText {
    Q_DECLARE_TR_FUNCTIONS(CommandLineText)
};

[[noreturn]] void refuse(const QString& why) {
    throw errorOf(ErrorKind::InvalidArgument, why);
}

/// Not wordexp(3), which does arithmetic, walks folders, and dies of $((1/0)).
class Splitter {
public:
    explicit Splitter(const QString& line) : rest_(line) {}

    std::vector<std::string> words() {
        std::vector<std::string> all;
        while (!(rest_ = withoutLeadingSpace(rest_)).isEmpty()) {
            all.push_back(word().toLocal8Bit().toStdString());
        }
        return all;
    }

private:
    static QStringView withoutLeadingSpace(QStringView text) {
        return text.sliced(std::ranges::find_if_not(text, isBlank) - text.begin());
    }

    static bool isBlank(QChar each) { return QStringView(u" \t\r\n").contains(each); }

    [[noreturn]] static void needShell(QChar sign) {
        refuse(
            CommandLineText::tr("“%1” needs a shell. Put it in quotes to pass it on as it is, or "
                                "put the command in sh -c '…'.")
                .arg(sign));
    }

    QChar take() {
        if (rest_.isEmpty()) {
            refuse(CommandLineText::tr("A quote in the command is not closed, or it ends in \\."));
        }
        return std::exchange(rest_, rest_.sliced(1)).front();
    }

    QString word() {
        QString text;
        if (rest_.startsWith(u'~') &&
            (rest_.size() == 1 || rest_[1] == u'/' || isBlank(rest_[1]))) {
            take();
            text = QDir::homePath();
        }
        while (!rest_.isEmpty() && !isBlank(rest_.front())) {
            if (const QChar next = take(); next == u'\'' || next == u'"') {
                text += quoted(next);
            } else if (next == u'$') {
                text += variable();
            } else if (QStringView(u"|&;<>()`*?").contains(next)) {
                needShell(next);
            } else {
                text += next == u'\\' ? take() : next;
            }
        }
        return text;
    }

    QString quoted(QChar mark) {
        QString text;
        for (QChar next = take(); next != mark; next = take()) {
            const bool expands = mark == u'"';
            if (expands && next == u'`') {
                needShell(next);
            }
            const bool escapes = expands && next == u'\\' && !rest_.isEmpty() &&
                                 QStringView(u"$`\"\\").contains(rest_.front());
            text += expands && next == u'$' ? variable() : QString(escapes ? take() : next);
        }
        return text;
    }

    /// Its value stays one word.
    QString variable() {
        static const QRegularExpression name(
            QStringLiteral(R"(^(?|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}))"));
        const auto match = name.match(rest_.toString());
        if (!match.hasMatch()) {
            needShell(u'$');
        }
        rest_ = rest_.sliced(match.capturedLength());
        const QByteArray key = match.captured(1).toLatin1();
        if (!qEnvironmentVariableIsSet(key)) {
            refuse(CommandLineText::tr(
                       "The variable %1 is not set for this window. Write its value out.")
                       .arg(match.captured(1)));
        }
        return qEnvironmentVariable(key);
    }

    QStringView rest_;
};

} // namespace

Command Command::parse(const QString& line) {
    std::vector<std::string> words = Splitter(line).words();
    static const QRegularExpression assignment(QStringLiteral("^[A-Za-z_]\\w*="));
    const auto program = std::ranges::find_if(
        words, [](const std::string& word) { return !assignment.match(qt(word)).hasMatch(); });
    if (program == words.end()) {
        refuse(CommandLineText::tr("Type the command to start, or choose a program with Browse."));
    }
    const QString name = qt(printable(findProgram(*program).filename().native()));
    if (program != words.begin()) {
        words.insert(words.begin(), "env");
    }
    return {name, words};
}

QString quotedWord(const QString& word) {
    static const QRegularExpression plain(QStringLiteral("^[A-Za-z0-9_./+-]+$"));
    if (plain.match(word).capturedLength() == word.size() && !word.isEmpty()) {
        return word;
    }
    return "'" + QString(word).replace("'", R"('\'')") + "'";
}

Path findProgram(const std::string& name) {
    const auto file = findCommand(name);
    if (!file) {
        refuse(CommandLineText::tr(
                   "There is no program “%1”. Check its name, or choose it with Browse.")
                   .arg(qt(printable(name, 200))));
    }
    if (is_directory(*file) || access(file->c_str(), X_OK) != 0) {
        refuse(CommandLineText::tr("%1 is not a program that you may run. Check its permissions.")
                   .arg(qt(printable(file->native(), 200))));
    }
    return absolute(*file).lexically_normal();
}

} // namespace coreshield
