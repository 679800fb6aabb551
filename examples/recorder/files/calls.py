"""Usage: calls.py CLIENT HOST PORT CALL...

Opens a library's client and makes each call on it, such as 'select("INBOX")'.
"""
import os
import ssl
import sys
import time
from importlib import import_module as load

name, host, port, calls = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4:]
PASSWORD = "Example-pass1"
TLS = ssl._create_unverified_context()


def ftp():
    client = load("ftplib").FTP(timeout=5)
    client.connect(host, port)
    return client


def ssh():
    client = load("paramiko").SSHClient()
    client.set_missing_host_key_policy(load("paramiko").AutoAddPolicy())
    client.connect(host, port, "alice", PASSWORD, look_for_keys=False)
    return client


def ldap():
    ldap3 = load("ldap3")
    client = ldap3.Connection(ldap3.Server(host, port, get_info=None), receive_timeout=3)
    client.open()
    return client


def smb(dialect):
    return load("impacket.smbconnection").SMBConnection("SERVER", host, sess_port=port, preferredDialect=dialect)


def postgres():
    return load("pg8000").connect("postgres", host=host, port=port).cursor()


CLIENTS = {
    "ftp": ftp,
    "http": lambda: load("http.client").HTTPConnection(host, port),
    "https": lambda: load("http.client").HTTPSConnection(host, port, context=TLS),
    "imap": lambda: load("imaplib").IMAP4(host, port),
    "imaps": lambda: load("imaplib").IMAP4_SSL(host, port, ssl_context=TLS),
    "ldap": ldap,
    "modbus": lambda: load("pymodbus.client").ModbusTcpClient(host, port, timeout=1, retries=0),
    "mysql": lambda: load("pymysql").connect(host=host, port=port, user="app").cursor(),
    "pop": lambda: load("poplib").POP3(host, port),
    "postgres": postgres,
    "redis": lambda: load("redis").Redis(host, port),
    "rediss": lambda: load("redis").Redis(host, port, ssl=True, ssl_cert_reqs=None),
    "smb": lambda: smb(None),
    "smb1": lambda: smb("NT LM 0.12"),
    "smtp": lambda: load("smtplib").SMTP(host, port),
    "smtps": lambda: load("smtplib").SMTP_SSL(host, port, context=TLS),
    "ssh": ssh,
    "stomp": lambda: load("stomp").Connection([(host, port)]),
}

c = CLIENTS[name]()
failed = 0
for call in calls:
    try:
        eval("c." + call)
    except Exception as error:  # a refusal is traffic too
        failed += 1
        print(call[:40], error, flush=True)
    time.sleep(0.02)
os._exit(failed > len(calls) / 2)
