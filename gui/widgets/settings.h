#pragma once

#include <QVariant>

class QCheckBox;
class QWidget;

namespace coreshield {

/// What the window remembers between runs.
class Settings {
public:
    static constexpr int version = 1;

    /// ~/.config/core-shield/window.ini
    static QString usualFile();

    /// With no file, nothing is read or kept. A file from a newer release is left alone.
    explicit Settings(QString file = {});

    QVariant value(const QString& key, const QVariant& otherwise = {}) const {
        return values_.value(key, otherwise);
    }
    /// Written at once, so that a crash loses nothing.
    void set(const QVariantMap& values);
    /// False while the latest attempt to write has failed.
    bool isSaved() const { return unsaved_.isEmpty(); }

    /// Marks a splitter, a table, a button or a box, which must have an object name.
    static void remember(QWidget* widget);
    /// The window's size and what is marked in it.
    void restoreLayout(QWidget& window) const;
    static QVariantMap layoutOf(const QWidget& window);

private:
    QString file_;
    QVariantMap values_;
    QVariantMap unsaved_;
};

/// Ticked at first.
QCheckBox* rememberedCheckBox(const char* name, const QString& text, const QString& toolTip = {});
/// At first, `left` has `leftPercent` of the width.
QWidget* rememberedSplitter(const char* name, QWidget* left, QWidget* right, int leftPercent);

} // namespace coreshield
