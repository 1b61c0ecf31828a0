#include "gui/widgets/confirmation.h"

#include <QMessageBox>
#include <QPushButton>

namespace coreshield {

void Confirmation::ask(QWidget* parent, const std::function<void()>& proceed) const {
    auto* box = new QMessageBox(QMessageBox::NoIcon, title, question, QMessageBox::Cancel, parent);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* confirm = box->addButton(verb, QMessageBox::AcceptRole);
    confirm->setObjectName("confirm");
    QObject::connect(confirm, &QPushButton::clicked, parent, proceed);
    box->open();
}

} // namespace coreshield
