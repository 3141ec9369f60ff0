arrays 'a=random(9, 10)'
