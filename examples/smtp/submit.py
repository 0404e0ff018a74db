"""Submits one mail with Python's own SMTP client: submit.py HOST PORT RECIPIENT."""

import smtplib
import sys


def main(host: str, port: str, recipient: str) -> None:
    try:
        with smtplib.SMTP(host, int(port), local_hostname="client.example") as client:
            client.sendmail("ann@example.org", [recipient], "Subject: test\r\n\r\nHello\r\n")
    except smtplib.SMTPException as error:
        print("refused:", error)
    else:
        print("delivered")


if __name__ == "__main__":
    main(*sys.argv[1:])
