#pragma once

#include <QWidget>

namespace coreshield {

/// Stands above a chart: its title, then each line's colour, name and value. Names that do not
/// fit are shortened, and the tooltip has them whole.
class Legend : public QWidget {
public:
    struct Entry {
        QColor color;
        QString name;
        QString value;
    };

    explicit Legend(QString title);

    void setEntries(const QList<Entry>& entries);
    const QList<Entry>& entries() const { return entries_; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString title_;
    QList<Entry> entries_;
};

} // namespace coreshield
