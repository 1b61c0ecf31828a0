#pragma once

#include "recording/report/comparison.h"

#include <QDialog>

namespace coreshield {

/// Two recordings side by side.
class ComparisonDialog : public QDialog {
    Q_OBJECT

public:
    struct Content {
        static Content of(const recording::Digest& one, const recording::Digest& other);

        QString names;
        report::Comparison comparison;
        std::string page;
        Access access;
    };

    ComparisonDialog(const Content& content, QWidget* parent);
};

} // namespace coreshield
