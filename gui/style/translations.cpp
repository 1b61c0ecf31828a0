#include "gui/style/translations.h"

#include "base/translation.h"

#include <QCoreApplication>
#include <QLibraryInfo>
#include <QLocale>
#include <QTranslator>

namespace coreshield {

void installTranslations() {
    const auto install = [](const QLocale& locale, const QString& name, const QString& folder) {
        auto* translator = new QTranslator(QCoreApplication::instance());
        if (translator->load(locale, name, QStringLiteral("_"), folder)) {
            QCoreApplication::installTranslator(translator);
        }
    };
    install(QLocale(), "qtbase", QLibraryInfo::path(QLibraryInfo::TranslationsPath));
    install(QLocale(QLocale::English), "core-shield", ":/translations"); // It has the plurals.
    install(QLocale(), "core-shield", ":/translations");
    language() = {.translate =
                      [](const char* context, const char* text) {
                          return QCoreApplication::translate(context, text).toStdString();
                      },
                  .decimalMark = QLocale().decimalPoint().toStdString(),
                  .groupMark = QLocale().groupSeparator().toStdString()};
}

} // namespace coreshield
