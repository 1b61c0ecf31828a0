#include "gui/desktop/settings.h"

#include <QComboBox>
#include <QHeaderView>
#include <QMetaProperty>
#include <QSettings>
#include <QSplitter>
#include <QStandardPaths>
#include <QTreeView>

namespace coreshield {
namespace {

constexpr const char* marker = "remembered";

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
    if (const auto* view =
            qobject_cast<const QTreeView*>(&widget)) { // From 1; below 0 if descending.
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
    const QSettings stored(file_, QSettings::IniFormat);
    if (stored.value("version").toInt() > version) {
        qWarning("%s is from a newer Core Shield. It is neither used nor changed.",
                 qUtf8Printable(file_));
        file_.clear();
        return;
    }
    for (const QString& key : stored.allKeys()) {
        values_[key] = stored.value(key);
    }
}

void Settings::set(const QVariantMap& values) {
    values_.insert(values);
    if (file_.isEmpty()) {
        return;
    }
    unsaved_.insert(values);
    QSettings stored(file_, QSettings::IniFormat);
    stored.setValue("version", version);
    for (const auto& [key, value] : unsaved_.asKeyValueRange()) {
        stored.setValue(key, value);
    }
    stored.sync();
    if (stored.status() == QSettings::AccessError) {
        qWarning("Cannot write %s. Check its folder.", qUtf8Printable(file_));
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

void Settings::saveLayout(const QWidget& window) {
    QVariantMap layout{{"geometry", window.saveGeometry()}};
    for (const QWidget* widget : markedIn(window)) {
        layout[layoutKey(*widget)] = stateOf(*widget);
    }
    set(layout);
}

} // namespace coreshield
