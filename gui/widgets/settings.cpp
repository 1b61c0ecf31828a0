#include "gui/widgets/settings.h"

#include "base/atomic_file.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QMetaProperty>
#include <QSettings>
#include <QSplitter>
#include <QStandardPaths>
#include <QTemporaryDir>
#include <QTreeView>

namespace coreshield {
namespace {

constexpr const char* marker = "remembered";

QVariantMap valuesIn(const QString& file) {
    const QSettings stored(file, QSettings::IniFormat);
    QVariantMap values;
    for (const QString& key : stored.allKeys()) {
        values[key] = stored.value(key);
    }
    return values;
}

/// QSettings writes only to files. On a full disk, that of Qt 6.4 leaves one cut short, and reports
/// success. So it gets a scratch file, which is read back.
std::string iniTextOf(const QVariantMap& values) {
    const QTemporaryDir scratch;
    if (scratch.isValid()) {
        QSettings stored(scratch.filePath("written"), QSettings::IniFormat);
        for (const auto& [key, value] : values.asKeyValueRange()) {
            stored.setValue(key, value);
        }
    }
    const QString copy = scratch.filePath("unknown-to-the-cache");
    std::string text =
        QFile::rename(scratch.filePath("written"), copy) ? readFile(copy.toStdString()) : "";
    if (!text.ends_with('\n') || valuesIn(copy).keys() != values.keys()) {
        throw Error(ErrorKind::Failed, "Cannot write to " + QDir::tempPath().toStdString() + ".");
    }
    return text;
}

QList<QWidget*> markedIn(const QWidget& window) {
    auto widgets = window.findChildren<QWidget*>();
    widgets.removeIf([](const QWidget* each) { return !each->property(marker).toBool(); });
    return widgets;
}

QString layoutKey(const QWidget& widget) {
    return QStringLiteral("layout/") + widget.objectName();
}

QVariant stateOf(const QWidget& widget) {
    if (const auto* splitter = qobject_cast<const QSplitter*>(&widget)) {
        return splitter->saveState();
    }
    if (const auto* view = qobject_cast<const QTreeView*>(&widget)) {
        // From 1; below 0 if descending.
        const int column = view->header()->sortIndicatorSection() + 1;
        return view->header()->sortIndicatorOrder() == Qt::AscendingOrder ? column : -column;
    }
    if (const auto* box = qobject_cast<const QComboBox*>(&widget)) {
        return box->currentData();
    }
    return widget.metaObject()->userProperty().read(&widget);
}

/// A value that makes no sense changes nothing.
void restore(QWidget& widget, const QVariant& state) {
    if (auto* splitter = qobject_cast<QSplitter*>(&widget)) {
        splitter->restoreState(state.toByteArray());
    } else if (auto* view = qobject_cast<QTreeView*>(&widget)) {
        const qlonglong column = state.toInt();
        if (column != 0 && std::abs(column) <= view->header()->count()) {
            view->sortByColumn(static_cast<int>(std::abs(column)) - 1,
                               column > 0 ? Qt::AscendingOrder : Qt::DescendingOrder);
        }
    } else if (auto* box = qobject_cast<QComboBox*>(&widget)) {
        if (const int index = box->findData(state.toInt()); index >= 0) {
            box->setCurrentIndex(index);
        }
    } else {
        widget.metaObject()->userProperty().write(&widget, state);
    }
}

} // namespace

QString Settings::usualFile() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) +
           QStringLiteral("/core-shield/window.ini");
}

Settings::Settings(QString file) : file_(std::move(file)) {
    if (file_.isEmpty()) {
        return;
    }
    values_ = valuesIn(file_);
    if (value("version").toInt() > version) {
        qWarning("%s is from a newer Core Shield. It is neither used nor changed.",
                 qUtf8Printable(file_));
        file_.clear();
        values_.clear();
    }
}

void Settings::set(const QVariantMap& values) {
    values_.insert(values);
    if (file_.isEmpty()) {
        return;
    }
    unsaved_.insert(values);
    QVariantMap all = valuesIn(file_); // Another window may have changed some.
    all.insert(unsaved_);
    all["version"] = version;
    const auto failure = failureOf(attempt([&] {
        const Path file = weakly_canonical(Path(file_.toStdString()));
        create_directories(file.parent_path());
        replaceFile(file, iniTextOf(all));
    }));
    if (failure) {
        qWarning("%s The window's settings are not saved.", failure->what());
    } else {
        unsaved_.clear();
    }
}

void Settings::remember(QWidget* widget) {
    widget->setProperty(marker, true);
}

void Settings::restoreLayout(QWidget& window) const {
    window.restoreGeometry(value("geometry").toByteArray());
    for (QWidget* widget : markedIn(window)) {
        if (const QVariant state = value(layoutKey(*widget)); state.isValid()) {
            restore(*widget, state);
        }
    }
}

QVariantMap Settings::layoutOf(const QWidget& window) {
    QVariantMap layout{{"geometry", window.saveGeometry()}};
    for (const QWidget* widget : markedIn(window)) {
        layout[layoutKey(*widget)] = stateOf(*widget);
    }
    return layout;
}

QCheckBox* rememberedCheckBox(const char* name, const QString& text, const QString& toolTip) {
    auto* box = new QCheckBox(text);
    box->setObjectName(QLatin1String(name));
    box->setToolTip(toolTip);
    box->setChecked(true);
    Settings::remember(box);
    return box;
}

QWidget* rememberedSplitter(const char* name, QWidget* left, QWidget* right, int leftPercent) {
    auto* splitter = new QSplitter;
    splitter->setObjectName(QLatin1String(name));
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(left);
    splitter->addWidget(right);
    splitter->setSizes({100 * leftPercent, 100 * (100 - leftPercent)});
    Settings::remember(splitter);
    return splitter;
}

} // namespace coreshield
