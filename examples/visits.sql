CREATE TABLE behavior (userid INTEGER, U TEXT);
INSERT INTO behavior VALUES
    (1, '127.0.0.1:8000/green.html'),
    (2, 'http://127.0.0.1:8000/green.html'),
    (2, 'http://127.0.0.1:8000/archive/longjing.html'),
    (3, 'http://127.0.0.1:8000/closed.html');
CREATE TABLE content (userid INTEGER, webaddress TEXT, title TEXT, keywords TEXT, description TEXT);
