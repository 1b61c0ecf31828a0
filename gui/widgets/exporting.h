// Getting figures out of the window.
#pragma once

#include "recording/output_file.h"

#include <QModelIndexList>
#include <functional>

class QWidget;

namespace coreshield {

/// The headings and `rows`, or all rows if there are none. A cell that a spreadsheet would take for
/// a formula gets an apostrophe before it, as strangers choose process names.
QString tableText(const QAbstractItemModel& model, QChar separator, QModelIndexList rows = {});

struct FileType {
    QString description;
    QString suffix;
    std::function<QByteArray()> content;
};

/// Asks where to save, and returns at once. The content is taken now, as the user sees it. A file
/// is replaced whole or not at all. Tables name programs and users, and so are private.
void saveAs(QWidget* parent, const QString& baseName, const std::vector<FileType>& types,
            const Access& access = Access::ownerOnly());

/// For a file that the user has agreed to replace. A slip must not cost a recording all the same.
extern const OutputFormat confirmedFormat;

/// Asks for a file to open, or to save to, and returns at once. `filters` end in "(*.suffix)".
void askToOpen(QWidget* parent, const QString& title, const QStringList& filters,
               const std::function<void(const QString&)>& chosen);
/// `chosen` is also given the index of the filter that fits the name. The user must agree before an
/// earlier file is replaced.
void askToSave(QWidget* parent, const QString& title, const QString& baseName,
               const QStringList& filters, OutputFormat::Earlier earlier,
               const std::function<void(const QString&, qsizetype)>& chosen);

} // namespace coreshield
