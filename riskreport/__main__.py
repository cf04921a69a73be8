from riskreport.cli import main

if __name__ == "__main__":  # the scheduler's workers import this module again
    main()
