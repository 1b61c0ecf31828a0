#include "gui/widgets/exporting.h"

#include "base/translation.h"
#include "gui/models/row_model.h"
#include "gui/style/format.h"
#include "gui/widgets/confirmation.h"
#include "recording/frames.h"

#include <QCoreApplication>
#include <QFileDialog>
#include <QMessageBox>
#include <QTimer>

namespace coreshield {
namespace {

struct Exporting {
    Q_DECLARE_TR_FUNCTIONS(Exporting)
};

void write(QWidget* parent, const QString& name, const QByteArray& content, const Access& access) {
    const auto failure = failureOf(attempt([&] {
        OutputFile file(name.toStdString(), confirmedFormat, access);
        file.write({content.constData(), static_cast<std::size_t>(content.size())});
        file.commit();
    }));
    if (failure) {
        auto* box = new QMessageBox(QMessageBox::Warning, Exporting::tr("Not saved"),
                                    qt(failure->what()), QMessageBox::Close, parent);
        box->setTextFormat(Qt::PlainText);
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    }
}

} // namespace

constexpr OutputFormat confirmedFormat{
    CORE_SHIELD_TEXT("files", "an export"),
    [](std::string_view start) { return !start.starts_with(recording::magic); },
    OutputFormat::Earlier::Replaced};

QString tableText(const QAbstractItemModel& model, QChar separator, QModelIndexList rows) {
    for (int row = 0, count = rows.isEmpty() ? model.rowCount() : 0; row < count; ++row) {
        rows << model.index(row, 0);
    }
    const auto line = [&](const auto& cell) {
        QStringList fields;
        for (int column = 0; column < model.columnCount(); ++column) {
            fields << qt(tableCell(cell(column).toString().toStdString(), separator.toLatin1()));
        }
        return fields.join(separator) + u'\n';
    };
    QString text =
        line([&](int column) { return model.headerData(column, Qt::Horizontal, ExportRole); });
    for (const QModelIndex& row : std::as_const(rows)) {
        text += line([&](int column) { return row.siblingAtColumn(column).data(ExportRole); });
    }
    return text;
}

void askToOpen(QWidget* parent, const QString& title, const QStringList& filters,
               const std::function<void(const QString&)>& chosen) {
    auto* dialog = new QFileDialog(parent, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilters(filters + QStringList(Exporting::tr("All files (*)")));
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen, Qt::QueuedConnection);
    dialog->open();
}

void askToSave(QWidget* parent, const QString& title, const QString& baseName,
               const QStringList& filters, OutputFormat::Earlier earlier,
               const std::function<void(const QString&, qsizetype)>& chosen) {
    QStringList suffixes;
    for (const QString& filter : filters) {
        suffixes << filter.section(u'.', -1).chopped(1);
    }
    auto* dialog = new QFileDialog(parent, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    // A desktop's dialog would ask about the name as typed, and Qt adds the suffix after that.
    dialog->setOption(QFileDialog::DontConfirmOverwrite);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(suffixes[0]);
    dialog->selectFile(baseName + u'.' + suffixes[0]);
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog, [=](const QString& filter) {
        dialog->setDefaultSuffix(suffixes.value(filters.indexOf(filter)));
    });
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, [=](const QString& name) {
        const auto bySuffix = suffixes.indexOf(QFileInfo(name).suffix().toLower());
        const auto byFilter = std::max<qsizetype>(filters.indexOf(dialog->selectedNameFilter()), 0);
        const auto proceed = [=] { chosen(name, bySuffix >= 0 ? bySuffix : byFilter); };
        if (earlier == OutputFormat::Earlier::Kept || QFileInfo(name).size() == 0) {
            proceed();
            return;
        }
        QTimer::singleShot(0, parent, [=] { // Once this dialog has closed.
            Confirmation{Exporting::tr("Replace the file?"),
                         Exporting::tr("%1 exists. What it holds will be lost.").arg(name),
                         Exporting::tr("&Replace")}
                .ask(parent, proceed);
        });
    });
    dialog->open();
}

void saveAs(QWidget* parent, const QString& baseName, const std::vector<FileType>& types,
            const Access& access) {
    QStringList filters;
    QList<QByteArray> contents;
    for (const FileType& type : types) {
        filters << QStringLiteral("%1 (*.%2)").arg(type.description, type.suffix);
        contents << type.content();
    }
    askToSave(
        parent, Exporting::tr("Export"), baseName, filters, OutputFormat::Earlier::Replaced,
        [=](const QString& name, qsizetype type) { write(parent, name, contents[type], access); });
}

} // namespace coreshield
