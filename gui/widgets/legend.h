#pragma once

#include "model/cause.h"

#include <QPen>
#include <QWidget>
#include <variant>

namespace coreshield {

/// Stands above a chart: its title, then each line's look, name and value. Names that do not
/// fit are shortened, and the tooltip has them whole.
class Legend : public QWidget {
public:
    struct Entry {
        bool operator==(const Entry&) const = default;

        /// A plain area, a line, a layer of a stack, or a sign.
        std::variant<QColor, QPen, CauseKind, QString> look;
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
